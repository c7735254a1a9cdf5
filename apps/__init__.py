"""The service: Django apps that store, run and show what the engine decides."""
