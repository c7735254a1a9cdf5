from collections.abc import Sequence

from msgspec.structs import replace

from restow.domains.generic.cluster import GenericCluster, GenericWorkload, Host, Workload
from restow.framework import (
    Document,
    Domain,
    EvictionRules,
    Inventory,
    Move,
    PipelineSpec,
    Protections,
    Reading,
    Record,
    StepSpec,
    WeigherSpec,
)

_KINDS: dict[str, type[Record]] = {"host": Host, "workload": Workload}


class GenericEvictionRules(EvictionRules[GenericCluster, GenericWorkload]):
    def replacement(
        self, workload: GenericWorkload, host: str | None, last_move: Move | None = None
    ) -> Record:
        return replace(workload.record, host=host, last_move=last_move)

    def last_move(self, workload: GenericWorkload) -> Move | None:
        return workload.record.last_move

    def safeguard(self, workload: GenericWorkload, protections: Protections) -> str | None:
        return None if workload.record.movable else "it is not marked `movable: true`"


class GenericDomain(Domain):
    name = "generic"
    record_type = Host | Workload
    eviction_rules = GenericEvictionRules

    def recognizes(self, document: Document) -> bool:
        return document.kind.lower() in _KINDS and document.api_version in ("", "v1", "restow/v1")

    def read(self, documents: Sequence[Document]) -> Reading[Record]:
        ours = [document for document in documents if self.recognizes(document)]
        reading = Reading([document.decode(_KINDS[document.kind.lower()]) for document in ours])
        others = {document.kind for document in documents if not self.recognizes(document)}
        if ignored := sorted(kind for kind in others if not kind.endswith("List")):
            reading.notes.append(f"Ignored objects of these kinds: {', '.join(ignored)}.")
        return reading

    def snapshot(self, records: Inventory) -> GenericCluster:
        return GenericCluster(records)

    def default_pipeline(self) -> PipelineSpec:
        return PipelineSpec(
            name="default-generic",
            domain=self.name,
            description="The emptiest host that has room.",
            filters=[StepSpec(name="ResourceFit")],
            weighers=[WeigherSpec(name="ResourceFit")],
        )
