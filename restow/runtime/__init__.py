"""The implementation behind `restow.framework`. It finds steps and domains through entry points."""
