"""Answers to other schedulers. They are stored as decisions, and reserve nothing."""

import base64
import logging
from collections.abc import Callable, Mapping

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from apps.accounts.models import Role, Token, digest_of
from apps.clusters import store
from apps.clusters.models import Cluster
from apps.descheduling.landings import planned_host
from apps.placement.engines import Engine, choose_revisions
from apps.placement.models import Source
from apps.placement.records import TOP_HOSTS, packed_candidates
from apps.site.problems import problem
from apps.site.sql import insert, one
from restow.framework import InputError, Record, RestowError
from restow.runtime.decision import Decision


def endpoint(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Schedulers have no session, so they pass `refusal` instead."""
    return login_not_required(csrf_exempt(require_POST(view)))


def refusal(request: HttpRequest, cluster: str, pipeline: str) -> HttpResponse | None:
    """The answer to a caller without a scheduler token for this cluster and pipeline."""
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() == "basic":
        try:
            secret = base64.b64decode(secret).decode().partition(":")[2]
        except ValueError:
            secret = ""
    if not (token := one(Token, "digest = %s", digest_of(secret.strip()))) or token.expired:
        response = problem(request, 401, "Send a scheduler token as the Basic password.")
        response["WWW-Authenticate"] = 'Basic realm="Restow"'
        return response
    if token.role != Role.SCHEDULER or token.pipeline != pipeline or token.cluster not in ("", cluster):
        return problem(request, 403, "This needs a scheduler token for this pipeline and cluster.")
    return None


def cause_of(error: Exception) -> str:
    """For a caller, who may show it to anybody."""
    if isinstance(error, RestowError):
        return str(error)
    logging.getLogger(__name__).error("No advice could be given.", exc_info=error)
    return f"it failed with {type(error).__name__}"


def advise(
    cluster: Cluster, pipeline: str, subject: Record, candidates: Mapping[str, float], *, keep: bool = True
) -> tuple[Decision, Engine]:
    if cluster.live and (cause := cluster.link.staleness):
        raise RestowError(f"its view of {cluster} is stale: {cause}")
    revisions = choose_revisions(cluster, pipeline)
    with store.reading(cluster) as state:
        engine, snapshot = Engine.of(state, revisions), state.snapshot
        if not (workload := snapshot.workload_of(subject)):
            raise InputError(f"{subject.full_name} has finished, or is being deleted")
        steer_to = planned_host(cluster, workload) if cluster.live else None
        decision, report = engine.placer.judge(workload, TOP_HOSTS, candidates=candidates, steer_to=steer_to)
        report |= {"subject": subject, "candidates": packed_candidates(candidates, snapshot.row_of)}
        row = engine.row(decision, report, source=Source.ADVICE)
    if keep:
        insert([row])
    return decision, engine
