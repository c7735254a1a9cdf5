"""The one executor. It acts only on evictions that are stored and approved, and that still hold."""

import json
from collections.abc import Collection
from typing import Any

from django.db import transaction
from django.utils import timezone

from apps.clusters import activity, store
from apps.clusters.knowledge import Tables
from apps.descheduling.models import Eviction, Outcome, Plan
from apps.descheduling.planning import make_plan, placement_revisions, planner_for
from apps.pipelines import services as pipelines
from apps.runs import services as runs
from apps.runs.leases import Lease
from apps.runs.models import Kind, Run
from apps.site.errors import ConflictError
from restow.framework import Change, InputError, Problem
from restow.runtime.clusters import apply


def approve(plan: Plan, approver: str, ids: Collection[int] | None = None) -> Run:
    """Have some of a plan's proposed evictions carried out, or all of them."""
    planned = plan.run
    if ids is not None and (foreign := set(ids) - set(planned.evictions.values_list("pk", flat=True))):
        raise InputError([Problem("evictions", f"{min(foreign)} is not an eviction of this plan")])
    chosen = planned.evictions.all() if ids is None else planned.evictions.filter(pk__in=ids)
    with transaction.atomic():
        options = {"plan": planned.pk, "placement": planned.options["placement"]}
        run = runs.submit(
            Kind.EVICTION, planned.cluster, approver, pipeline=planned.pipeline, options=options
        )
        if not chosen.filter(outcome=Outcome.PROPOSED).update(
            outcome=Outcome.APPROVED, approver=approver, execution=run
        ):
            raise ConflictError("There is no proposed eviction to approve.")
    return run


def run_descheduling(lease: Lease) -> None:
    run = lease.run
    if not Plan.objects.filter(run=run).exists():  # an earlier attempt may have got this far
        make_plan(lease)
    run.refresh_from_db(fields=["result"])
    notes = Plan.objects.get(run=run).report["notes"]
    if run.dry_run:
        lease.succeed(run.result, notes, done=1, total=1)
    else:
        run_evictions(lease, notes)


def run_evictions(lease: Lease, notes: Collection[str] = ()) -> None:
    """Check the run's evictions again, under today's pipelines and cluster, and apply those that hold."""
    run = lease.run
    with store.reading(run.cluster) as state:
        version, (rows, change) = state.version, _check_again(run, state)
    with store.writing(run.cluster) as state:
        if state.version != version:
            rows, change = _check_again(run, state)
        if change.put or change.remove:
            state.adopt(apply(run.cluster.plugin, state.snapshot, change))
            state.log(change)
        for row in rows:
            row.save(update_fields=["outcome", "actual", "detail", "finished"])
        activity.count(run.cluster, (row.outcome for row in rows))
        evicted = sum(row.outcome == Outcome.EVICTED for row in rows)
        result = run.result | {"evicted": evicted, "skipped": len(rows) - evicted}
        lease.succeed(result, list(notes), done=len(rows), total=len(rows))


def _check_again(run: Run, state: store.State) -> tuple[list[Eviction], Change[Any]]:
    """The rows with their outcomes filled in, but not saved, and the change that they make."""
    cluster, now = run.cluster, timezone.now()
    rows = list(Eviction.objects.filter(execution=run, outcome=Outcome.APPROVED).order_by("pk"))
    revision = pipelines.usable(run.pipeline, cluster.domain, "descheduling", "pipeline")
    placers = placement_revisions(cluster, run.options["placement"])
    planner = planner_for(cluster, state.snapshot, revision.spec, placers, Tables(), now)
    start, _ = planner.begin(only=())

    def unchanged(row: Eviction) -> bool:
        workload = start.residents[row.host].get(row.workload) or start.finished[row.host].get(row.workload)
        return workload is not None and start.rules.identity(workload) == json.loads(row.identity)

    approved = frozenset(row.workload for row in rows if unchanged(row))
    plan = planner.plan(approved=approved)
    for row in rows:
        row.finished, row.outcome = now, Outcome.SKIPPED
        if row.workload not in approved:
            row.detail = "it has moved, gone or been replaced since the plan was made"
        elif finding := plan.evictions.get(row.workload):
            row.outcome, row.actual = Outcome.EVICTED, finding.destination or ""
        elif (spared := plan.spared.get(row.workload)) and spared.hold:
            row.detail = spared.hold.reason
        else:
            row.detail = plan.left_out.get(row.detector, "no detector picks it any more")
    return rows, plan.change()
