"""What file commands read and write."""

import gzip
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from restow.framework import (
    Conversion,
    Document,
    Domain,
    InputError,
    Knowledge,
    PipelineSpec,
    Snapshot,
    validate,
)
from restow.runtime.clusters import guess_domain, load_cluster
from restow.runtime.files import Reader
from restow.runtime.pipeline import FilterWeigherPipeline
from restow.runtime.placement import ANY_SCHEDULER, Placer
from restow.runtime.registry import find_domain
from restow.runtime.specs import common_domain, read_pipelines


@dataclass
class Inputs:
    domain: Domain
    cluster: Snapshot[Any]
    knowledge: dict[str, Knowledge]
    notes: list[str]

    def placer(self, specs: Iterable[PipelineSpec] = ()) -> Placer:
        """Without `specs`, the domain's default pipeline decides."""
        pipelines = [
            FilterWeigherPipeline(spec, self.cluster, self.knowledge.get)
            for spec in list(specs) or [self.domain.default_pipeline()]
        ]
        # Among several profiles a pod picks by name. One pipeline alone decides for all.
        placer = Placer({each.spec.name if pipelines[1:] else ANY_SCHEDULER: each for each in pipelines})
        self.notes += (f"Left out {state}." for each in pipelines for state in each.readiness.unready)
        return placer


def read_pipeline_file(path: Path | None, skip_unknown: bool) -> Conversion:
    if path is None:
        return Conversion()
    if not (documents := Reader().paths([path])):
        raise InputError("the file is empty", str(path))
    return read_pipelines(documents, skip_unknown=skip_unknown)


def read_inputs(files: list[Path], conversion: Conversion) -> Inputs:
    reader = Reader()
    documents, tables = [], {}
    for document in reader.paths(files):
        if document.kind == "Knowledge":
            table = _knowledge(document)
            tables[table.name] = table
        else:
            documents.append(document)
    if not documents:
        raise InputError("holds no hosts and no workloads", ", ".join(map(str, files)))
    specs = conversion.pipelines
    domain = find_domain(common_domain(specs)) if specs else guess_domain(documents)
    cluster, notes = load_cluster(domain, documents)
    return Inputs(domain, cluster, tables, conversion.notes + reader.notes + notes)


def save_cluster(cluster: Snapshot[Any], path: Path) -> None:
    data = msgspec.json.encode({"apiVersion": "v1", "kind": "List", "items": list(cluster.records)})
    # The target may be one of the inputs, and must survive a write that fails halfway.
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.write_bytes(gzip.compress(data, 1) if path.suffix == ".gz" else data)
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", str(path)) from None


def _knowledge(document: Document) -> Knowledge:
    data = document.data()
    try:
        return validate(Knowledge, data)
    except InputError as error:
        raise error.within(document.where) from None
