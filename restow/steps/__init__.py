"""Steps that serve any domain."""
