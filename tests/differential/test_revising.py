"""A snapshot that follows changes decides as one that is built from the same records."""
