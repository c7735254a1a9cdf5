"""What keeps a pod from being evicted, and what replaces it."""
