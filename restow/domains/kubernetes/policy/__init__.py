"""DeschedulerPolicy, as people keep it, converted to a pipeline."""
