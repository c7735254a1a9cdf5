"""KubeSchedulerConfiguration, in and out."""
