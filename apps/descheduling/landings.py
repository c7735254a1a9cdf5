"""Following evictions on a live cluster until their replacements are ready. The watcher does this, not the run."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import msgspec
from django.db.models import QuerySet
from django.utils import timezone

from apps.clusters.models import Cluster
from apps.descheduling.models import Eviction, Landing, Outcome
from apps.descheduling.outcomes import conclude
from apps.live.models import Link
from apps.site.blobs import pack, unpack
from restow.framework import Intent, Move, Snapshot, Workload
from restow.runtime.descheduling.plan import Finding, History

ANSWER_LOST_AFTER = timedelta(seconds=30)  # by when a request has taken effect, or never will
REMEMBERED = timedelta(days=30)


class Expectation(msgspec.Struct):
    ready: bool  # the old workload was, so its replacement must be
    hosts: list[str] | None  # on which the move does its job; None for any
    last_migration: float  # when the one before this started, by the cluster's clock


def awaited(cluster: Cluster) -> QuerySet[Eviction]:
    return Eviction.objects.filter(landing=Landing.AWAITED, cluster=cluster).order_by("pk")


def expect(row: Eviction, finding: Finding, cluster: Snapshot[Any]) -> None:
    rows, before = finding.acceptable, cluster.migration_of(row.workload)
    acceptable = None if rows is None else [cluster.names[each] for each in rows.tolist()]
    Eviction.objects.filter(pk=row.pk).update(
        outcome=Outcome.EVICTING,
        landing=Landing.AWAITED,
        started=timezone.now(),
        owner=finding.workload.owner,
        destination=finding.destination or "",
        expectation=pack(
            Expectation(finding.workload.state == "ready", acceptable, before.started if before else 0)
        ),
    )


def planned_host(cluster: Cluster, workload: Workload) -> str | None:
    """Where a workload should go, if it replaces one that was evicted."""
    rows = awaited(cluster).filter(
        owner=workload.owner, replacement__in=("", workload.name), intent=Intent.MOVE
    )
    return rows.values_list("destination", flat=True).first()


class Progress(NamedTuple):
    steering: dict[str, str]  # the planned host of each replacement that waits for one
    overdue: list[str]  # workloads whose migrations must be called off


def follow(link: Link, snapshot: Snapshot[Any], arrived: Iterable[str]) -> Progress:
    """Bring the awaited evictions up to date."""
    progress, newcomers = Progress({}, []), [snapshot.workloads[name] for name in arrived]
    for row in awaited(link.cluster):
        # By what the snapshot shows, which may be well behind the clock.
        age = link.seen - row.started if link.seen and row.started and not link.trouble else None
        if link.cluster.plugin.eviction_rules.migrates:
            progress.overdue.extend(
                [row.workload] * bool(age and _settle_migration(link, snapshot, row, age))
            )
            continue
        new = snapshot.workloads.get(row.replacement)
        if row.destination and not new:
            new = next((each for each in newcomers if each.owner == row.owner and not row.is_of(each)), None)
        fields = {"replacement": new.name if new else "", "actual": (new and new.host) or ""}
        if fields != {key: getattr(row, key) for key in fields}:
            awaited(link.cluster).filter(pk=row.pk).update(**fields)
        if new and not new.host and row.intent == Intent.MOVE:
            progress.steering[new.name] = row.destination
        if age is not None:
            _settle(link, snapshot, row, new, age)
    return progress


def history_of(cluster: Cluster, now: datetime) -> History:
    """As it stood at that time."""
    history = History()
    if not cluster.live:
        return history
    history.steered = [cluster.link.scheduler]
    rows = Eviction.objects.filter(
        started__range=(now - REMEMBERED, now), cluster=cluster, outcome__in=(Outcome.EVICTED, Outcome.FAILED)
    )
    rest = timedelta(seconds=cluster.link.rest_seconds)
    for row in rows.order_by("started").values_list(
        "intent", "replacement", "host", "started", "finished", "owner", "landing", "detail", named=True
    ):
        if not (row.started and row.finished):
            continue
        if row.intent == Intent.MOVE and row.replacement:
            history.moves[row.replacement] = Move(row.host, row.started.timestamp())
        if row.landing in (Landing.MISSED, Landing.FAILED) and row.finished <= now < row.finished + rest:
            history.resting[row.owner] = (
                f"its owner rests until {row.finished + rest:%Y-%m-%d %H:%M} UTC, after a miss: {row.detail}"
            )
    return history


def _settle_migration(link: Link, snapshot: Snapshot[Any], row: Eviction, age: timedelta) -> bool:
    """Being accepted means nothing: it is a success only once it has ended on another host. Returns whether to abort."""
    assert row.expectation
    expected, now = unpack(row.expectation, Expectation), snapshot.workloads.get(row.workload)
    migration = snapshot.migration_of(row.workload)
    state = migration.state if migration and migration.started > expected.last_migration else None
    if not now:
        conclude(row, Outcome.SKIPPED, detail="it was deleted on the way")
    elif state == "completed" and now.host != row.host:
        conclude(row, Outcome.EVICTED, actual=now.host or "", replacement=row.workload)
        missed = now.host not in (expected.hosts or ())
        _land(link, row, *(Landing.MISSED, f"it went to {now.host}") if missed else (Landing.READY, ""))
    elif state in ("completed", "failed") and now.state == "ready":
        conclude(row, Outcome.FAILED)
        _land(link, row, Landing.MISSED, f"the migration has ended, but it is still on {now.host}")
    elif (state or row.replacement) and age.total_seconds() > link.ready_seconds:
        conclude(row, Outcome.FAILED)
        fate = "was called off" if state == "running" else "it is not active on another host"
        _land(link, row, Landing.FAILED, f"the migration has had {link.ready_seconds} s, and {fate}")
        return state == "running"
    elif not (state or row.replacement):
        _give_up_on_answer(row, age)
    return False


def _give_up_on_answer(row: Eviction, age: timedelta) -> None:
    """Nothing shows that the cluster has done it."""
    if age > ANSWER_LOST_AFTER and row.detail:
        conclude(row, Outcome.FAILED)
    elif age > ANSWER_LOST_AFTER:  # its worker died before it asked
        unasked = Eviction.objects.filter(pk=row.pk, outcome=Outcome.EVICTING)
        unasked.update(outcome=Outcome.APPROVED, landing="", started=None, replacement="")


def _settle(link: Link, snapshot: Snapshot[Any], row: Eviction, new: Workload | None, age: timedelta) -> None:
    assert row.expectation
    old = snapshot.workloads.get(row.workload)
    ended = not (old or row.destination) and row.workload in snapshot.records.names(snapshot.workload_kind)
    if row.outcome == Outcome.EVICTING:
        if not (ended or (old and row.is_of(old) and old.state != "leaving")):
            conclude(row, Outcome.EVICTED, detail="")
        else:
            _give_up_on_answer(row, age)
        return
    expected, overdue = unpack(row.expectation, Expectation), age.total_seconds() > link.ready_seconds
    if not row.destination:
        landing, detail = "", ""
    elif new and new.host and (new.state == "ready" or not expected.ready):
        if row.is_of(old) and not overdue:
            return  # the next wave must not be checked against room that is about to be free
        missed = expected.hosts is not None and new.host not in expected.hosts
        how = (
            "came back to its host" if new.host == row.host else f"landed on {new.host}, which cures nothing"
        )
        landing, detail = (Landing.MISSED, f"the replacement {how}") if missed else (Landing.READY, "")
    elif overdue:
        fate = "was not ready" if new and new.host else "had no host" if new else "had not appeared"
        landing, detail = Landing.FAILED, f"the replacement {fate} after {link.ready_seconds} s"
    else:
        return
    _land(link, row, landing, detail)


def _land(link: Link, row: Eviction, landing: str, detail: str) -> None:
    Eviction.objects.filter(pk=row.pk).update(
        landing=landing, detail=detail, finished=timezone.now(), expectation=None
    )
    if landing == Landing.FAILED:
        failures = Eviction.objects.filter(landing=landing, cluster=row.cluster_id)
        if (
            failures.filter(finished__gte=max(link.resumed, timezone.now() - timedelta(days=1))).count()
            >= link.halt_after
        ):
            Link.objects.filter(pk=link.pk).update(halted=True, paused=f"for {row.workload}, {detail}")
