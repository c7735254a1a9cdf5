"""What every question is asked about."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from restow.framework import Domain, InputError, Knowledge, PipelineSpec, Snapshot, suggest
from restow.runtime.descheduling.pipeline import DetectorPipeline
from restow.runtime.descheduling.plan import History
from restow.runtime.pipeline import FilterWeigherPipeline
from restow.runtime.placement import ANY_SCHEDULER, Placer
from restow.runtime.specs import parse_pipeline


@dataclass
class Scene:
    domain: Domain
    cluster: Snapshot[Any]
    pipelines: Mapping[str, PipelineSpec]  # by scheduler
    find_knowledge: Callable[[str], Knowledge | None]
    now: datetime
    cluster_name: str | None = None
    history: History = field(default_factory=History)

    def under(self, spec: PipelineSpec) -> "Scene":
        """With one pipeline for every workload."""
        return replace(self, pipelines={ANY_SCHEDULER: spec})

    def placer(self) -> Placer:
        options: dict[str, Any] = {"cluster_name": self.cluster_name, "now": self.now}
        return Placer(
            {
                name: FilterWeigherPipeline(spec, self.cluster, self.find_knowledge, **options)
                for name, spec in self.pipelines.items()
            }
        )

    def planner(self, spec: PipelineSpec) -> DetectorPipeline:
        return DetectorPipeline(
            spec, self.cluster, self.placer(), self.find_knowledge, self.now, self.cluster_name, self.history
        )

    def vacating(self, name: str, protections: dict[str, Any], **params: Any) -> PipelineSpec:
        detectors = [{"name": "Vacate", "params": params}]
        return parse_pipeline(
            {"name": name, "domain": self.domain.name, "detectors": detectors, "protections": protections}
        )

    def hosts(self, wanted: Iterable[str]) -> list[str]:
        """By name, or as `label=value`. A label's prefix may be left out, as in `zone=a`."""
        cluster, found = self.cluster, set()
        for text in wanted:
            key, sign, value = text.partition("=")
            matches = [text] if text in cluster.row_of else []
            for row in range(len(cluster.names)) if sign and not matches else ():
                if any(
                    own == value and key in (label, label.rpartition("/")[2])
                    for label, own in cluster.labels_of(row).items()
                ):
                    matches.append(cluster.names[row])
            if not matches:
                raise InputError(
                    f"no host has the label {text}"
                    if sign
                    else f"no host is named '{text}'; {suggest(text, cluster.names)}"
                )
            found.update(matches)
        return sorted(found)


def use_of(cluster: Snapshot[Any]) -> dict[str, float]:
    """Percent requested, of each resource that some host has."""
    totals = {name: float(column.sum(dtype=float)) for name, column in cluster.allocatable.items()}
    return {
        name: round(100 * float(cluster.requested[name].sum(dtype=float)) / total, 2)
        for name, total in totals.items()
        if total
    }
