"""The fewest safe moves that let a pending workload fit."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from itertools import accumulate, combinations, islice

import numpy as np
from pydantic import Field

from restow.framework import Candidate, InputError, Mask, StepParams, Workload
from restow.framework.queueing import Gang, Queueing
from restow.runtime.descheduling.plan import Plan
from restow.runtime.descheduling.reports import report_on
from restow.runtime.placement import Placer, Report
from restow.runtime.queues.fitting import choices
from restow.runtime.what_if.scene import Scene

MAX_MOVES = 30  # for each pod
MAX_CHECKS = 3000  # runs of the pipeline, for each pod
MAX_SETS = 300  # of one size, on one host
DESTINATIONS = 3  # that are tried for each move


class RoomQuestion(StepParams):
    workload: str = Field(description="One that is pending, or that waits in a queue.")
    allow_downtime: bool = Field(
        default=False, description="Also move what a drain would, such as an owner's only replica."
    )


def make_room(scene: Scene, question: RoomQuestion) -> tuple[Report, Plan]:
    """The plan is left applied, and `Plan.undo` takes it back. It is empty if no moves would do, or none is needed."""
    protections = scene.domain.eviction_rules.for_draining if question.allow_downtime else {}
    search = _Search(scene, protections)
    name, members = _members(search.placer, question.workload)
    hosts, message = search.settle(members)
    moves = {
        each.workload.name: search.pinned(each.workload, each.destination)
        for each in search.plan.evictions.values()
    }
    search.plan.undo()
    plan = search.plan
    if hosts and moves:  # once more by the ordinary planner, which will also check it when it is approved
        reason = f"it makes room for {name}"
        plan = scene.planner(
            scene.vacating(
                "make-room", protections, hosts=sorted(set(hosts.values())), moves=moves, reason=reason
            )
        ).plan()
        if plan.evictions.keys() != moves.keys():
            plan.undo()
            hosts, message = {}, "the moves that were found do not hold together"
    plan.spared = {} if hosts else search.plan.spared
    report = report_on(plan)
    return {
        "workload": name,
        "possible": bool(hosts),
        "hosts": hosts,
        "evictions": report["evictions"],
        "blockers": report["spared"][:100],
        "exhaustive": search.exhaustive,
        "message": message,
    }, plan


def _members(placer: Placer, name: str) -> tuple[str, list[Workload]]:
    cluster, queueing = placer.cluster, placer.cluster.queueing
    if queueing and name not in cluster.workloads and (gang := _waiting_gang(queueing, name)):
        obstacle = queueing.obstacle(gang)
        if obstacle or not (flavors := next(choices(queueing, queueing.queues[gang.queue], gang), None)):
            raise InputError(
                f"no move would help {gang.name}: {obstacle.message if obstacle else 'it lacks quota'}"
            )
        parts = zip(gang.parts, flavors, strict=True)
        return gang.name, [each for part, own in parts for each in queueing.members(gang, part, own)]
    if (workload := placer.find(name)).host:
        raise InputError(f"{workload.name} already runs on {workload.host}")
    return workload.name, [cluster.effective(workload)]


def _waiting_gang(queueing: Queueing, name: str) -> Gang | None:
    """By its name in the queue or by that of its Job, with or without the namespace."""
    namespace, _, own = name.rpartition("/")
    ends = tuple(f"{namespace}/{prefix}{own}" for prefix in ("", "job-", "pod-"))
    found = [
        gang
        for gang in queueing.gangs.values()
        if gang.flavors is None and (gang.name in ends if namespace else gang.name.endswith(ends))
    ]
    if found[1:]:
        raise InputError(f"'{name}' could be {', '.join(gang.name for gang in found[:5])}")
    return found[0] if found else None


class _Search:
    """Deepens by the number of moves. A moved workload may need room made for it in turn.

    The generators yield with their moves made, and take them back when they go on.
    """

    def __init__(self, scene: Scene, protections: dict[str, object]) -> None:
        self._cluster, self._planner = (
            scene.cluster,
            scene.planner(scene.vacating("make-room", protections, hosts=["-"])),
        )
        self.plan, watchers = self._planner.begin()
        assert self._planner.placer
        self.placer, self._watcher, self._steered = self._planner.placer, watchers[0], scene.history.steered
        self._checks, self.exhaustive = 0, True
        self._fewest: dict[object, list[tuple[int, int]]] = {}

    def settle(self, members: Sequence[Workload]) -> tuple[dict[str, str], str | None]:
        """A host for each member, or none and why."""
        hosts, closed = {}, self._cluster.all_rows < 0
        with ExitStack() as stack:
            for member in members:
                self._checks, self._fewest, decision = 0, {}, self.placer.decide(member)
                found = (
                    row for most in range(1, MAX_MOVES + 1) for row in self._room_for(member, most, closed)
                )
                row = (
                    self._cluster.row_of[decision.host]
                    if decision.host
                    else None
                    if decision.refusal
                    else next(found, None)
                )
                if row is None:
                    return {}, decision.message
                (placed := copy(member)).host = hosts[member.name] = self._cluster.names[row]
                stack.enter_context(self._cluster.supposing(present=[placed]))
        return hosts, None

    def pinned(self, workload: Workload, host: str | None) -> str:
        return str(host) if self._steered is None or workload.scheduler in self._steered else ""

    def _room_for(self, workload: Workload, most: int, closed: Mask) -> Iterator[int]:
        for least, row in self._promising(workload):
            if least > most:
                return
            only = self._cluster.all_rows == row
            for leaving in () if closed[row] else self._sets(workload, row, only, least, most):
                for _ in self._move_all(leaving, most - len(leaving), closed | only):
                    if self._fits(workload, only):
                        yield row
            if self._checks > MAX_CHECKS:
                self.exhaustive = False
                return

    def _move_all(self, names: Sequence[str], spare: int, closed: Mask) -> Iterator[None]:
        if not names:
            yield None
            return
        before, allowed = len(self.plan.evictions), ~closed
        for _ in range(DESTINATIONS if names[1:] or closed.sum() > 1 else 1):
            if not self._move(names[0], allowed):
                break
            allowed = allowed & (
                self._cluster.all_rows != self._cluster.row_of[str(self.plan.evictions[names[0]].destination)]
            )
            yield from self._move_all(names[1:], spare, closed)
            self.plan.undo(before)
        for row in (
            np.flatnonzero(closed).tolist() if closed.sum() > 1 else ()
        ):  # in exchange for a larger one
            if self._move(names[0], self._cluster.all_rows == row):
                yield from self._move_all(names[1:], spare, closed)
                self.plan.undo(before)
        for row in self._room_for(self._cluster.workloads[names[0]], spare, closed) if spare else ():
            made = len(self.plan.evictions)
            if self._move(names[0], self._cluster.all_rows == row):
                yield from self._move_all(names[1:], spare - (made - before), closed)
                self.plan.undo(made)

    def _move(self, name: str, hosts: Mask) -> bool:
        self._checks += 1
        before, candidate = (
            len(self.plan.evictions),
            Candidate(
                self._cluster.workloads[name], "it is in the way", cures=hosts.__getitem__, directed=True
            ),
        )
        if self._checks <= MAX_CHECKS:
            self._planner.consider(self.plan, self._watcher, [candidate], [], None)
        return len(self.plan.evictions) > before

    def _fits(self, workload: Workload, only: Mask) -> bool:
        self._checks += 1
        pipeline = self.placer.pipeline_for(workload)
        return bool(pipeline and pipeline.decide(workload, among=only).host)

    def _sets(self, workload: Workload, row: int, only: Mask, least: int, most: int) -> Iterator[list[str]]:
        """The residents whose leaving would do, the largest first, and none that is the like of an earlier set."""
        lacking, seen = self._lacking(workload, row), set()
        residents = sorted(
            self._movable(row),
            key=lambda each: -sum(each.requests.get(name, 0) / amount for name, amount in lacking.items()),
        )
        for size in range(least, min(most, len(residents)) + 1):
            for tried, some in enumerate(islice(combinations(residents, size), MAX_SETS + 1)):
                self.exhaustive &= tried < MAX_SETS
                enough = all(
                    sum(each.requests.get(name, 0) for each in some) >= amount
                    for name, amount in lacking.items()
                )
                if (
                    enough
                    and self._checks <= MAX_CHECKS
                    and (key := tuple((each.signature, each.cards) for each in some)) not in seen
                ):
                    seen.add(key)
                    with self._cluster.supposing(gone=some):
                        helps = self._fits(workload, only)
                    if helps:
                        yield [each.name for each in some]

    def _promising(self, workload: Workload) -> list[tuple[int, int]]:
        """Hosts with the fewest moves that their resources alone call for, the lowest first."""
        if workload.signature not in self._fewest:
            suiting, found = self.placer.suiting(workload), []
            for row in np.flatnonzero(suiting).tolist() if suiting is not None else ():
                least, residents = 1, self.plan.residents[self._cluster.names[row]].values()
                for name, amount in self._lacking(workload, row).items():
                    sizes = sorted((each.requests.get(name, 0) for each in residents), reverse=True)
                    least = max(
                        least,
                        next(
                            (n for n, freed in enumerate(accumulate(sizes), 1) if freed >= amount),
                            MAX_MOVES + 1,
                        ),
                    )
                found.append((least, row))
            self._fewest[workload.signature] = sorted(found)
        return self._fewest[workload.signature]

    def _lacking(self, workload: Workload, row: int) -> dict[str, int]:
        have, used = self._cluster.allocatable, self._cluster.requested
        short = {
            name: amount - (int(have[name][row] - used[name][row]) if name in have else 0)
            for name, amount in workload.requests.items()
        }
        return {name: amount for name, amount in short.items() if amount > 0}

    def _movable(self, row: int) -> Iterator[Workload]:
        view = self._watcher.view
        for each in view.on(row):
            if not (view.stays_with_host(each) or view.taken(each)):
                if view.held(each):
                    self._planner.consider(
                        self.plan, self._watcher, [Candidate(each, "it is in the way")], [], None
                    )  # to name it
                else:
                    yield each
