from collections.abc import Sequence

from restow.domains.generic.cluster import GenericCluster, Host, Workload
from restow.framework import Document, Domain, Inventory, PipelineSpec, Reading, Record, StepSpec, WeigherSpec

_KINDS: dict[str, type[Record]] = {"host": Host, "workload": Workload}


class GenericDomain(Domain):
    name = "generic"
    record_type = Host | Workload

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
