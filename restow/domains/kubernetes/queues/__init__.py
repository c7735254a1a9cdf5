"""Kueue's model of queues. Every gang is a Workload record, also those that come as Jobs or pods."""
