"""The one executor. It acts only on evictions that are stored and approved, and that still hold."""

from collections.abc import Collection

from django.db import transaction
from django.db.models import F

from apps.accounts import audit
from apps.clusters import store
from apps.descheduling.models import Outcome, Plan
from apps.descheduling.moving import carry_out
from apps.descheduling.outcomes import conclude, conclude_held, tally
from apps.descheduling.planning import Recheck, make_plan
from apps.runs import services as runs
from apps.runs.leases import Lease
from apps.runs.models import Kind, Run
from apps.site.errors import ConflictError
from restow.framework import InputError, Problem


def approve(plan: Plan, approver: str, ids: Collection[int] | None = None) -> Run:
    """Have some of a plan's proposed evictions carried out, or all of them."""
    planned = plan.run
    if planned.cluster.live:
        planned.cluster.link.require_evictions()
    if ids is not None and (foreign := set(ids) - set(planned.evictions.values_list("pk", flat=True))):
        raise InputError([Problem("evictions", f"{min(foreign)} is not an eviction of this plan")])
    chosen = planned.evictions.all() if ids is None else planned.evictions.filter(pk__in=ids)
    with transaction.atomic():
        options = {"plan": planned.pk, "placement": planned.options["placement"]}
        run = runs.submit(
            Kind.EVICTION, planned.cluster, approver, pipeline=planned.pipeline, options=options
        )
        proposed = chosen.filter(outcome=Outcome.PROPOSED)
        if not (count := proposed.update(outcome=Outcome.APPROVED, approver=approver, execution=run)):
            raise ConflictError("There is no proposed eviction to approve.")
        audit.record(
            "approved", f"cluster {planned.cluster}", f"{count} evictions of plan {planned.pk}", approver
        )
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
    """Check the run's evictions again, under today's pipelines and cluster, and carry out those that hold."""
    run = lease.run
    if run.cluster.live:
        if carry_out(lease):
            lease.succeed(run.result | tally(run), list(notes), done=F("total"))
        return
    with store.reading(run.cluster) as state:
        version, check = state.version, Recheck(run, state.snapshot)
    with store.writing(run.cluster) as state:
        if state.version != version:
            check = Recheck(run, state.snapshot)
        state.commit(check.plan.change())
        state.enlist()
        for row in check.rows:
            if finding := check.plan.evictions.get(row.workload):
                conclude(row, Outcome.EVICTED, actual=finding.destination or "")
            else:
                conclude_held(row, check.hold_on(row))
        lease.succeed(run.result | tally(run), list(notes), done=len(check.rows), total=len(check.rows))
