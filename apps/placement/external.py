"""The external scheduler of Nova, Cinder and Manila. On an error they use their own list, so a fault answers `[]`."""

from contextlib import suppress

from django.db import Error
from django.http import HttpRequest, HttpResponse

from apps.clusters.models import Cluster
from apps.clusters.services import create_cluster, find_cluster
from apps.placement import advice
from apps.site.bodies import raw_body
from apps.site.errors import ConflictError
from apps.site.sql import one
from restow.domains.openstack.calls import Call, read_call
from restow.framework import InputError, Record
from restow.runtime.registry import find_domain


@advice.endpoint
def schedule(request: HttpRequest, domain: str) -> HttpResponse:
    try:
        token = advice.caller(request)
    except Error:
        return advice.reply({"hosts": []})
    cluster = request.GET.get("cluster") or (token.cluster if token else "")
    pipeline = request.GET.get("pipeline") or (token.pipeline if token else "")
    if refusal := advice.refusal(request, token, cluster, pipeline):
        return refusal
    call = read_call(raw_body(request))
    if (
        call.pipeline
        and not request.GET.get("pipeline")
        and (refusal := advice.refusal(request, token, cluster, call.pipeline))
    ):
        return refusal
    candidates = call.candidates()
    try:
        decision, _, row = _advise(domain, cluster, pipeline, call, candidates)
        advice.keep(row)
    except Exception as error:
        advice.cause_of(error)
        return advice.reply({"hosts": []})
    names = decision.cluster.names
    hosts = [names[each] for each in decision.rows[decision.best()].tolist()]
    return advice.reply({"hosts": hosts}, **{"Restow-Decision": str(row.pk)})


def _advise(domain: str, name: str, pipeline: str, call: Call, candidates: dict[str, float]) -> advice.Advice:
    cluster, plugin, fault = None, find_domain(domain), ""
    subject: Record = plugin.read_call(None)
    try:
        if name and (found := find_cluster(name, "cluster")).domain != domain:
            raise InputError(f"{name} is a {found.domain} cluster")
        cluster = found if name else None
        subject = plugin.read_call(call.spec)
    except InputError as error:
        fault = str(error)
    return advice.advise(cluster or _for_callers(domain), pipeline, subject, candidates, fault)


def _for_callers(domain: str) -> Cluster:
    """An empty cluster, in whose history go the calls that name none."""
    name = f"{domain}-callers"
    if not (cluster := one(Cluster, "name = %s", name)):
        with suppress(ConflictError):
            create_cluster(name, domain)
    return cluster or find_cluster(name)
