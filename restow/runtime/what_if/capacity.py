"""How many more of a workload, or of a mix, fit."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from restow.framework import Amounts, Change, InputError, Reads, StepParams, Workload
from restow.runtime.clusters import apply, rebuilt
from restow.runtime.decision import Decision
from restow.runtime.placement import Placer, Report
from restow.runtime.what_if.scene import Scene, use_of

MAX_IN_TURN = 200_000  # placements, where their order matters
MAX_ON_A_HOST = 10_000

Add = Callable[[Workload, int, int], None]


class CapacityQuestion(StepParams):
    workloads: list[str] = Field(
        default=[], description="By default those of manifests, or else all pending. Several make a mix."
    )
    add: dict[str, Annotated[int, Field(ge=1, le=10_000)]] = Field(
        default={}, max_length=20, description="So many more hosts like each of these."
    )
    without: list[str] = Field(default=[], description="Hosts that are lost, by name or as label=value.")


def capacity(scene: Scene, question: CapacityQuestion) -> Report:
    named, pending = list(map(scene.placer().find, question.workloads)), scene.cluster.pending()
    mix = named or [each for each in pending if each.is_draft] or pending
    if not mix:
        raise InputError("name a workload, or give the manifest of one: nothing is pending")
    mix = [_waiting(each) for each in (mix[:1] if len({each.signature for each in mix}) == 1 else mix)]
    changed = _changed(scene, question, mix) if question.add or question.without else None
    return {"workloads": [each.name for each in mix], **_fill(scene, mix), "changed": changed}


def _changed(scene: Scene, question: CapacityQuestion, mix: list[Workload]) -> Report:
    """What ran on the lost hosts is placed first. New hosts run what stays with their model, such as daemons."""
    old, lost = scene.cluster, set(scene.hosts(question.without))
    rules = scene.domain.eviction_rules(old, scene.now, True)
    added = {
        model: [f"{model}-new-{number}" for number in range(count)]
        for text, count in question.add.items()
        for model in scene.hosts([text])[:1]
    }
    cluster = rebuilt(scene.domain, old.records, Change())
    for model, names in added.items():
        cluster = apply(
            scene.domain, cluster, Change(put=scene.domain.hosts_like(cluster.records, model, names))
        )
    tenants = [each for each in old.workloads.values() if each.host in lost]
    displaced = [each.name for each in tenants if not rules.stays_with_host(each)]
    gone = [(cluster.host_kind, name) for name in lost]
    cluster = apply(scene.domain, cluster, Change(gone, assign=[(name, None) for name in displaced]))
    if not cluster.names:
        raise InputError("without those hosts none is left")
    placer = (scene := replace(scene, cluster=cluster)).placer()
    with cluster.crowding() as add:
        for daemon in (
            each for each in old.workloads.values() if each.host in added and rules.stays_with_host(each)
        ):
            for name in added[daemon.host]:
                add(daemon, cluster.row_of[name], 1)
        homeless = []
        for workload in sorted(
            map(cluster.workloads.__getitem__, displaced), key=lambda each: -each.priority
        ):
            cluster.assign(workload, placer.decide(workload).host)
            homeless += [] if workload.host else [workload.name]
        hosts = {
            "added": sum(map(len, added.values())),
            "lost": len(lost),
            "displaced": len(displaced),
            "homeless": homeless,
        }
        return hosts | _fill(scene, mix)


def _fill(scene: Scene, mix: Sequence[Workload]) -> Report:
    cluster, placer, before = scene.cluster, scene.placer(), use_of(scene.cluster)
    with cluster.crowding() as add:
        at_once = _all_at_once(scene, placer, mix[0]) if len(mix) == 1 else None
        for row, copies in enumerate(() if at_once is None else at_once.tolist()):
            add(mix[0], row, copies)
        count, last = _in_turn(placer, mix, add)
        count += 0 if at_once is None else int(at_once.sum())
        reasons: Counter[str] = Counter()
        pipeline = placer.pipeline_for(last.workload)
        for rejection in last.rejections if pipeline else ():
            if pipeline and pipeline.filters[rejection.step].step.reads is not Reads.FIXED:
                reasons.update({reason: int(hosts.sum()) for reason, hosts in rejection.by_reason().items()})
        return {
            "fit": count,
            "at_least": bool(last.host),  # a limit of the search was reached
            "runs_out_first": next((reason for reason, _ in reasons.most_common(1)), None),
            "full_hosts": dict(reasons.most_common()),
            "message": last.message,
            "hosts": len(cluster.names),
            "use_before": before,
            "use_after": use_of(cluster),
        }


def _in_turn(placer: Placer, mix: Sequence[Workload], add: Add) -> tuple[int, Decision]:
    for placed in range(MAX_IN_TURN):
        if not (decision := placer.decide(workload := mix[placed % len(mix)])).host:
            break
        add(workload, placer.cluster.row_of[decision.host], 1)
    return placed // len(mix), decision


def _all_at_once(scene: Scene, placer: Placer, workload: Workload) -> Amounts | None:
    """How many copies each host takes, if their sum is the same in any order of placement."""
    if not (pipeline := placer.pipeline_for(workload)):
        return None
    steps = {label: bound.step for label, bound in pipeline.filters.items() if bound.step.applies(workload)}
    coupling = {label: step for label, step in steps.items() if step.couples(scene.cluster, workload)}
    if len(coupling) > 1 or any(
        step.narrow(scene.cluster, workload, 0 * scene.cluster.all_rows) is None for step in coupling.values()
    ):
        return None
    apart = [each for each in pipeline.spec.filters if each.label not in coupling]
    room = _room(
        scene.under(pipeline.spec.model_copy(update={"filters": apart, "weighers": []})).placer(), workload
    )
    return next((step.narrow(scene.cluster, workload, room) for step in coupling.values()), room)


def _room(placer: Placer, workload: Workload) -> Amounts:
    """For hosts that do not bear on each other. Arithmetic only guesses; the filters decide."""
    cluster = placer.cluster
    room, guess = np.zeros(len(cluster.names), dtype=np.int64), np.full(len(cluster.names), MAX_ON_A_HOST)
    for name, amount in ({"pods": 1} | workload.requests).items():
        if amount and name in cluster.allocatable:
            guess = np.minimum(guess, (cluster.allocatable[name] - cluster.requested[name]) // amount)
    skipped = {row: int(guess[row]) - 1 for row in placer.decide(workload).rows.tolist() if guess[row] > 1}
    with cluster.crowding() as add:
        for row, copies in skipped.items():
            add(workload, row, copies)
        confirmed = placer.decide(workload).rows.tolist()
    with cluster.crowding() as add:
        for row in skipped.keys() & confirmed:
            add(workload, row, skipped[row])
            room[row] = skipped[row]
        most = room.sum() + MAX_IN_TURN
        while (decision := placer.decide(workload)).host and room.sum() < most:
            for row in decision.rows.tolist():
                add(workload, row, 1)
            room[decision.rows] += 1
    return room


def _waiting(workload: Workload) -> Workload:
    (one := copy(workload)).host, one.hold, one.gang = None, None, None
    return one
