"""Steps under the names and params that Cortex and Nova give them."""
