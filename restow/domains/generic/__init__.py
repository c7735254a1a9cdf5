"""Hosts and workloads as plain records of named resources."""
