"""The Kubernetes objects that scheduling reads. A field that is not declared here is never kept."""

from restow.domains.kubernetes.objects.cluster import (
    LimitRange,
    Namespace,
    Node,
    PodDisruptionBudget,
    PriorityClass,
    RuntimeClass,
    Service,
    Taint,
)
from restow.domains.kubernetes.objects.controllers import (
    Controller,
    DaemonSet,
    Deployment,
    Job,
    ReplicaSet,
    ReplicationController,
    StatefulSet,
)
from restow.domains.kubernetes.objects.kueue import SETTINGS, Workload
from restow.domains.kubernetes.objects.meta import KubeObject, LabelSelector, Metadata, Owner, Requirement
from restow.domains.kubernetes.objects.pod import Container, Pod, PodSpec, Resources, Toleration
from restow.domains.kubernetes.objects.storage import (
    CSINode,
    PersistentVolume,
    PersistentVolumeClaim,
    StorageClass,
    VolumeAttachment,
)

__all__ = [
    "KINDS",
    "CSINode",
    "Container",
    "Controller",
    "DaemonSet",
    "Deployment",
    "Job",
    "KubeObject",
    "LabelSelector",
    "LimitRange",
    "Metadata",
    "Namespace",
    "Node",
    "Owner",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Pod",
    "PodDisruptionBudget",
    "PodSpec",
    "PriorityClass",
    "ReplicaSet",
    "ReplicationController",
    "Requirement",
    "Resources",
    "RuntimeClass",
    "Service",
    "StatefulSet",
    "StorageClass",
    "Taint",
    "Toleration",
    "VolumeAttachment",
]

KINDS: tuple[type[KubeObject], ...] = (
    CSINode,
    DaemonSet,
    Deployment,
    Job,
    LimitRange,
    Namespace,
    Node,
    PersistentVolume,
    PersistentVolumeClaim,
    Pod,
    PodDisruptionBudget,
    PriorityClass,
    ReplicaSet,
    ReplicationController,
    RuntimeClass,
    Service,
    StatefulSet,
    StorageClass,
    VolumeAttachment,
    *SETTINGS,
    Workload,
)
