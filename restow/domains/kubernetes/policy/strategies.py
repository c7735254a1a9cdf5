"""The descheduler's plugins, where each runs, and where each key of a policy belongs."""

from functools import cache

from restow.domains.kubernetes.detectors.anti_affinity import RemovePodsViolatingInterPodAntiAffinity
from restow.domains.kubernetes.detectors.base import KubeDetector
from restow.domains.kubernetes.detectors.duplicates import RemoveDuplicates
from restow.domains.kubernetes.detectors.failed_pods import RemoveFailedPods
from restow.domains.kubernetes.detectors.high_utilization import HighNodeUtilization
from restow.domains.kubernetes.detectors.low_utilization import LowNodeUtilization
from restow.domains.kubernetes.detectors.node_affinity import RemovePodsViolatingNodeAffinity
from restow.domains.kubernetes.detectors.node_taints import RemovePodsViolatingNodeTaints
from restow.domains.kubernetes.detectors.pod_life_time import PodLifeTime
from restow.domains.kubernetes.detectors.restarts import RemovePodsHavingTooManyRestarts
from restow.domains.kubernetes.detectors.topology_spread import RemovePodsViolatingTopologySpreadConstraint
from restow.domains.kubernetes.eviction.protections import KubeProtections
from restow.framework import StepParams

EVICTOR = "DefaultEvictor"

# In the order in which a cycle runs them.
_POINTS: dict[str, tuple[type[KubeDetector], ...]] = {
    "deschedule": (
        PodLifeTime,
        RemoveFailedPods,
        RemovePodsHavingTooManyRestarts,
        RemovePodsViolatingInterPodAntiAffinity,
        RemovePodsViolatingNodeAffinity,
        RemovePodsViolatingNodeTaints,
    ),
    "balance": (
        HighNodeUtilization,
        LowNodeUtilization,
        RemoveDuplicates,
        RemovePodsViolatingTopologySpreadConstraint,
    ),
}
POINT_OF = {detector.name: point for point, detectors in _POINTS.items() for detector in detectors}
ARGS: dict[str, type[StepParams]] = {
    EVICTOR: KubeProtections,
    **{detector.name: detector.Params for detectors in _POINTS.values() for detector in detectors},
}

LIMITS = {
    "maxNoOfPodsToEvictPerNode": "perHost",
    "maxNoOfPodsToEvictPerNamespace": "perNamespace",
    "maxNoOfPodsToEvictTotal": "total",
}


def keys_of(model: type[StepParams]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


@cache
def homes() -> dict[str, str]:
    """For each key, where it belongs."""
    owners: dict[str, list[str]] = {}
    for name, model in ARGS.items():
        for key in keys_of(model):
            owners.setdefault(key, []).append(name)
    return {
        **{key: f"in the args of {' or '.join(names[:3])}" for key, names in owners.items()},
        **dict.fromkeys((*LIMITS, "profiles"), "at the top level of the policy"),
        **dict.fromkeys(("pluginConfig", "plugins"), "in a profile"),
        **dict.fromkeys(_POINTS, "under a profile's plugins"),
        "strategies": "in a policy of apiVersion descheduler/v1alpha1",
        "thresholdPriority": f"in the args of {EVICTOR}, as priorityThreshold.value",
        "nodeResourceUtilizationThresholds": "in v1alpha1; put what it holds straight into the args",
    }
