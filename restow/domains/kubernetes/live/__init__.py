"""Talking to a running cluster: the apiserver's client, and kube-scheduler's extender protocol."""
