"""Placing and explaining workloads, with the results as the plain data that every interface shows."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np

from restow.framework import InputError, Snapshot, Workload, suggest
from restow.runtime.clusters import require_hosts
from restow.runtime.decision import Decision
from restow.runtime.diagnosis import Diagnosis
from restow.runtime.pipeline import FilterWeigherPipeline
from restow.runtime.readiness import describe_failure

Report: TypeAlias = dict[str, Any]


class Placer:
    """Decides with one pipeline, or with several, among which a workload picks by its scheduler's name."""

    def __init__(self, pipelines: Sequence[FilterWeigherPipeline]) -> None:
        self.cluster: Snapshot[Any] = pipelines[0].cluster
        self._pipelines = {pipeline.spec.name: pipeline for pipeline in pipelines}
        self._only = pipelines[0] if len(pipelines) == 1 else None
        self._last_advice: tuple[Hashable, Report] = (None, {})
        require_hosts(self.cluster)
        for pipeline in pipelines:
            pipeline.require_ready()

    def place(self, workload: Workload, top: int = 3) -> tuple[Decision, Report]:
        """Decide, and let the workload take up its room."""
        decision = self._decide(workload)
        report = self._report(decision, top)
        report["rejections"] = decision.rejection_counts()
        if decision.host:
            self.cluster.assign(workload, decision.host)
        return decision, report

    def explain(self, workload: Workload) -> Report:
        """Every host's verdict, with the cluster unchanged. A running workload is judged as if it waited."""
        with self._pending(workload) as host:
            decision = self._decide(workload)
            report = self._report(decision, None) | {"rejected": self._rejected(decision)}
        if host:
            report["notes"].append(f"It runs on {host}, and was judged as if it were waiting.")
        return report

    def find(self, name: str) -> Workload:
        """A workload by its full name, or by the part after the namespace where that is unambiguous."""
        workloads: dict[str, Workload] = self.cluster.workloads
        matches = [name] if name in workloads else [full for full in workloads if full.endswith(f"/{name}")]
        if len(matches) != 1:
            hint = f"it could be {', '.join(matches[:5])}" if matches else suggest(name, workloads)
            raise InputError(f"no single workload is named '{name}'; {hint}")
        return workloads[matches[0]]

    @contextmanager
    def _pending(self, workload: Workload) -> Iterator[str | None]:
        host = workload.host
        self.cluster.assign(workload, None)
        try:
            yield host
        finally:
            self.cluster.assign(workload, host)

    def _pipeline_for(self, workload: Workload) -> FilterWeigherPipeline:
        return self._only or self._pipelines[workload.scheduler]

    def _decide(self, workload: Workload) -> Decision:
        if self._only or workload.scheduler in self._pipelines:
            return self._pipeline_for(workload).decide(workload)
        refusal = f"no pipeline stands for the scheduler '{workload.scheduler}'"
        return Decision(self.cluster, workload, {}, refusal)

    def _report(self, decision: Decision, top: int | None) -> Report:
        workload = decision.workload
        report = {
            "workload": workload.name,
            "host": decision.host,
            "outcome": decision.outcome,
            "message": decision.message,
            "feasible": len(decision.rows),
            "ranking": decision.ranking(top),
            "left_out": decision.left_out,
            "unmodelled": self.cluster.unmodelled(workload),
            "notes": [],
            "nearest": [],
            "suggestion": None,
        }
        if not (decision.host or decision.refusal):
            report["notes"] = self.cluster.notes_on_pending(workload)
            if not decision.veto:
                report |= self._advise(workload, report)
        return report

    def _advise(self, workload: Workload, report: Report) -> Report:
        # Replicas that do not fit follow one another, and nothing changes between them.
        situation = (workload.signature, workload.scheduler, self.cluster.clock, report["message"])
        if self._last_advice[0] != situation:
            try:
                diagnosis = Diagnosis(self._pipeline_for(workload), workload)
                advice = {"nearest": diagnosis.nearest(), "suggestion": diagnosis.suggestion()}
            except Exception as error:  # a plugin may raise anything; the decision itself stands
                return {"notes": [*report["notes"], f"No diagnosis: {describe_failure(error)}"]}
            self._last_advice = situation, advice
        return self._last_advice[1]

    def _rejected(self, decision: Decision) -> list[Report]:
        """Each refused host with the first filter that refused it, and where none is left, all of them."""
        if not decision.rejections:
            return []
        workload, pipeline = decision.workload, self._pipeline_for(decision.workload)
        diagnosed = not (decision.host or decision.refusal or decision.veto) and self._last_advice[0]
        diagnosis = Diagnosis(pipeline, workload) if diagnosed else None
        verdicts = {}
        for step, hosts, _, columns in decision.rejections:
            for row in np.flatnonzero(hosts).tolist():
                reason = decision.veto or pipeline.filters[step].explain(workload, row, columns)
                verdicts[row] = {"host": self.cluster.names[row], "step": step, "reason": reason}
                if diagnosis:
                    verdicts[row]["failures"] = diagnosis.failures(row)  # type: ignore[assignment]
        return [verdicts[row] for row in sorted(verdicts)]
