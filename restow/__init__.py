"""The engine: a typed library that decides where workloads run. It needs no Django."""
