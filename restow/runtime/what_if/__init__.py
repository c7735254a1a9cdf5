"""The what-if questions. Each leaves the cluster as it found it."""
