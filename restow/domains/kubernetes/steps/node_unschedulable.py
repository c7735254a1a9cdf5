from collections.abc import Hashable, Iterator

from restow.domains.kubernetes.cluster import KubeCluster
from restow.domains.kubernetes.nodes import CORDON
from restow.domains.kubernetes.objects import Toleration
from restow.domains.kubernetes.selectors import untolerated
from restow.domains.kubernetes.shape import PodWorkload
from restow.domains.kubernetes.steps.base import KubeFilter
from restow.framework import Objection, Reads, Remedy, Rows


class NodeUnschedulable(KubeFilter):
    """Keep nodes that are not cordoned, unless the pod tolerates a cordon."""

    name = "NodeUnschedulable"
    reads = Reads.FIXED

    def cache_key(self, workload: PodWorkload) -> Hashable:
        return workload.shape.tolerations

    def objections(self, cluster: KubeCluster, workload: PodWorkload, rows: Rows) -> Iterator[Objection]:
        if untolerated([CORDON], workload.shape.tolerations):
            yield "node(s) were unschedulable", cluster.nodes.cordoned[rows]

    def explain(self, cluster: KubeCluster, workload: PodWorkload, row: int) -> str:
        return "node(s) were unschedulable: it is cordoned"

    def remedies(self, cluster: KubeCluster, workload: PodWorkload, row: int) -> Iterator[Remedy]:
        tolerations = (*workload.shape.tolerations, Toleration(CORDON.key, "Exists", effect=CORDON.effect))
        yield Remedy(f"Uncordon a node, or tolerate {CORDON}", workload.changed(tolerations=tolerations), 0.6)
