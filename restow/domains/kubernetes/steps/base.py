from pydantic import Field

from restow.domains.kubernetes.cluster import KubeCluster
from restow.domains.kubernetes.shape import PodWorkload
from restow.framework import Filter, StepParams, Weigher


class KubeFilter(Filter[KubeCluster, PodWorkload]):
    domain = "kubernetes"


class KubeWeigher(Weigher[KubeCluster, PodWorkload]):
    domain = "kubernetes"
    inline = True


class ScreeningParams(StepParams):
    """For filters that kube-scheduler can run at `preFilter` while they are disabled at `filter`."""

    pre_filter_only: bool = Field(default=False, description="Check the pod, but not each node.")


class ResourceWeight(StepParams):
    name: str = Field(min_length=1)
    weight: int = Field(default=1, ge=0, le=100, description="0 counts as 1.")


CPU_AND_MEMORY = (ResourceWeight.model_construct(name="cpu"), ResourceWeight.model_construct(name="memory"))
