from collections.abc import Hashable, Iterator

from restow.domains.kubernetes.cluster import KubeCluster
from restow.domains.kubernetes.shape import PodWorkload
from restow.domains.kubernetes.steps.base import KubeFilter
from restow.framework import Objection, Reads, Rows


class NodeName(KubeFilter):
    """Keep only the node that a manifest's pod template names in `nodeName`, if it names one."""

    name = "NodeName"
    reads = Reads.FIXED

    def cache_key(self, workload: PodWorkload) -> Hashable:
        return workload.shape.spec.node_name

    def objections(self, cluster: KubeCluster, workload: PodWorkload, rows: Rows) -> Iterator[Objection]:
        if name := workload.shape.spec.node_name:
            yield "node(s) didn't match the requested node name", rows != cluster.row_of.get(name, -1)
