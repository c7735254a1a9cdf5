"""Kubernetes clusters, judged as kube-scheduler 1.34 judges them."""
