"""kube-scheduler's default plugins, under their own names and with their own args."""
