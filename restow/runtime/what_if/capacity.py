"""How many more of a workload, or of a mix, fit."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from restow.framework import Change, InputError, Reads, StepParams, Workload
from restow.runtime.clusters import apply, rebuilt
from restow.runtime.decision import Decision
from restow.runtime.placement import Placer, Report
from restow.runtime.what_if.scene import Scene, use_of

MAX_IN_TURN = 200_000  # placements, where their order matters
MAX_ON_A_HOST = 10_000

Add = Callable[[Workload, int, int], None]


class CapacityQuestion(StepParams):
    workloads: list[str] = Field(
        default=[], description="By default, all that are pending. Several make a mix."
    )
    add: dict[str, Annotated[int, Field(ge=1, le=10_000)]] = Field(
        default={}, max_length=20, description="So many more hosts like each of these."
    )
    without: list[str] = Field(default=[], description="Hosts that are lost, by name or as label=value.")


def capacity(scene: Scene, question: CapacityQuestion) -> Report:
    placer = scene.placer()
    mix = list(map(placer.find, question.workloads)) or scene.cluster.pending()
    if not mix:
        raise InputError("name a workload, or give the manifest of one: nothing is pending")
    mix = [_waiting(each) for each in (mix[:1] if len({each.signature for each in mix}) == 1 else mix)]
    changed = _changed(scene, question, mix) if question.add or question.without else None
    return {"workloads": [each.name for each in mix], **_fill(placer, mix), "changed": changed}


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
    placer = replace(scene, cluster=cluster).placer()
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
        return hosts | _fill(placer, mix)


def _fill(placer: Placer, mix: Sequence[Workload]) -> Report:
    cluster, before = placer.cluster, use_of(placer.cluster)
    with cluster.crowding() as add:
        pipeline, first = placer.pipeline_for(mix[0]), mix[0]
        filters = [bound.step for bound in pipeline.filters.values()] if pipeline else []
        apart = len(mix) == 1 and not any(
            each.applies(first) and each.couples(cluster, first) for each in filters
        )
        count, last = _all_at_once(placer, first, add) if apart else _in_turn(placer, mix, add)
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


def _all_at_once(placer: Placer, workload: Workload, add: Add) -> tuple[int, Decision]:
    """Where hosts do not bear on each other, the order does not matter. Arithmetic only guesses; the filters decide."""
    cluster, count = placer.cluster, 0
    rows, guess = placer.decide(workload).rows, np.full(len(cluster.names), MAX_ON_A_HOST)
    for name, amount in ({"pods": 1} | workload.requests).items():
        if name in cluster.allocatable:
            guess = np.minimum(guess, (cluster.allocatable[name] - cluster.requested[name]) // amount)
    if (
        cluster.card == 1 or cluster.gpu not in workload.requests
    ):  # cards that are shared are chosen one by one
        skipped = {row: int(guess[row]) - 1 for row in rows.tolist() if guess[row] > 1}
        with cluster.crowding() as try_out:
            for row, copies in skipped.items():
                try_out(workload, row, copies)
            confirmed = placer.decide(workload).rows.tolist()
        for row in skipped.keys() & confirmed:
            add(workload, row, skipped[row])
            count += skipped[row]
    one_by_one = 0
    while (decision := placer.decide(workload)).host and one_by_one < MAX_IN_TURN:
        for row in decision.rows.tolist():
            add(workload, row, 1)
        one_by_one += len(decision.rows)
    return count + one_by_one, decision


def _waiting(workload: Workload) -> Workload:
    (one := copy(workload)).host, one.hold, one.gang = None, None, None
    return one
