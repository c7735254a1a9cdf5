import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from restow.domains.kubernetes import reading
from restow.domains.kubernetes.cluster import KubeCluster
from restow.domains.kubernetes.config import exporting, importing, plugins
from restow.domains.kubernetes.eviction.rules import KubeEvictionRules
from restow.domains.kubernetes.manifests import apply_manifests
from restow.domains.kubernetes.objects import KINDS, KubeObject, kueue
from restow.domains.kubernetes.policy.importing import import_policy
from restow.domains.kubernetes.selectors import parse_selector
from restow.framework import (
    Change,
    Conversion,
    Document,
    Domain,
    InputError,
    Inventory,
    Key,
    PipelineSpec,
    Reading,
)
from restow.framework.live import Connection


class KubernetesDomain(Domain):
    name = "kubernetes"
    record_type = reduce(operator.or_, KINDS)
    schedules = True
    cortex_name = "pods"
    cortex_steps = {
        "noop": "",
        "taint": "TaintToleration",
        "nodeaffinity": "NodeAffinity",
        "nodecapacity": "NodeResourcesFit",
    }
    queue_kinds = tuple(kind.__name__ for kind in kueue.SETTINGS)
    eviction_rules = KubeEvictionRules

    def recognizes(self, document: Document) -> bool:
        return bool(reading.kind_of(document) or reading.listed_kind(document))

    def read(self, documents: Sequence[Document]) -> Reading[KubeObject]:
        return reading.read(documents)

    def admit(self, stored: Inventory, reading: Reading[Any], notes: list[str]) -> Change[KubeObject]:
        return apply_manifests(stored, reading.records, notes)

    def snapshot(self, records: Inventory) -> KubeCluster:
        return KubeCluster(records)

    def revise(self, old: KubeCluster, changed: Mapping[Key, Any]) -> KubeCluster:
        return old.revised(changed)

    def connect(self, address: Mapping[str, str]) -> Connection:
        from restow.domains.kubernetes.live.connection import KubeConnection  # file commands need no client

        return KubeConnection(address)

    def default_pipeline(self) -> PipelineSpec:
        return plugins.default_pipeline()

    def check_host_selector(self, selector: str) -> None:
        try:
            parse_selector(selector)
        except ValueError as error:
            raise InputError(str(error)) from None

    def import_pipelines(self, document: Document) -> Conversion | None:
        return importing.import_pipelines(document) or import_policy(document)

    def export_pipelines(self, pipelines: Sequence[PipelineSpec]) -> dict[str, Any]:
        return exporting.export_pipelines(pipelines)
