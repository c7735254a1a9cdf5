from collections.abc import Iterator
from typing import Any

from pydantic import Field

from restow.framework import Candidate, Context, Detector, Mask, PlanView, Snapshot, StepParams, Workload

Plan = PlanView[Snapshot[Any], Workload]


class Vacate(Detector[Snapshot[Any], Workload]):
    """Move workloads off some hosts, the largest first, in the waves that budgets allow. Drains and make-room plans use it."""

    name = "Vacate"
    in_waves = True

    class Params(StepParams):
        hosts: tuple[str, ...] = Field(min_length=1, description="They take no moved workload either.")
        moves: dict[str, str] = Field(
            default={}, description="If given, only these workloads go: in this order, and to these hosts."
        )
        reason: str = Field(default="its host is to be drained", max_length=700)

    params: Params

    def initialize(self, context: Context) -> None:
        self._open: Mask | None = None

    def detect(self, plan: Plan) -> Iterator[Candidate]:
        cluster = plan.cluster
        largest = {name: max(1, int(column.max(initial=0))) for name, column in cluster.allocatable.items()}

        def size(workload: Workload) -> float:
            return max(
                (amount / largest.get(name, 1) for name, amount in workload.requests.items()), default=0
            )

        if self.params.moves:
            going = [cluster.workloads[name] for name in self.params.moves if name in cluster.workloads]
        else:
            rows = (cluster.row_of[host] for host in self.params.hosts if host in cluster.row_of)
            going = sorted((each for row in rows for each in plan.on(row)), key=size, reverse=True)
        yield from self.findings(plan, (each for each in going if each.host and not plan.taken(each)))

    def examine(self, plan: Plan, workload: Workload) -> Candidate | str:
        cluster, moves = plan.cluster, self.params.moves
        if workload.name not in moves if moves else workload.host not in self.params.hosts:
            return "it is not among those that must go"
        if plan.stays_with_host(workload) or workload.state == "leaving":
            return "it stays with its host, or is leaving anyway"
        if self._open is None:
            self._open = cluster.all_rows >= 0
            self._open[[cluster.row_of[host] for host in self.params.hosts if host in cluster.row_of]] = False
        pinned = moves.get(workload.name)
        hosts = cluster.all_rows == cluster.row_of.get(pinned, -1) if pinned else self._open
        return Candidate(workload, self.params.reason, cures=hosts.__getitem__, directed=True)
