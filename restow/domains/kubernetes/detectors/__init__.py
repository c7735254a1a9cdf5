"""The descheduler's strategies, under their own names and with their own args."""
