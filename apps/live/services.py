import json
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from django.db import transaction
from django.http import Http404
from django.utils import timezone

from apps.accounts import audit
from apps.clusters import services as clusters
from apps.clusters.models import Cluster
from apps.clusters.serializers import ClusterSerializer
from apps.live.models import Link
from apps.live.serializers import LinkSerializer
from apps.pipelines.services import ensure_default
from apps.site.errors import ConflictError
from apps.site.problems import validated
from restow.framework import InputError, Problem
from restow.runtime.registry import find_domain


def find_link(name: str) -> Link:
    if not (cluster := clusters.find_cluster(name)).live:
        raise Http404(f"{name} is not a live cluster.")
    return cluster.link


def connect(
    name: str, domain: str, address: Mapping[str, str], pipeline: str | None = None, **allowed: Any
) -> Link:
    """Add a live cluster that answers, or set anew its address and what is `allowed` there."""
    validated(ClusterSerializer(data={"name": name}))
    with closing(find_domain(domain).connect(address)) as connection:
        connection.check()
    with transaction.atomic():
        # The cluster's row before the link's, in the watcher's order.
        if not (cluster := Cluster.objects.select_for_update(no_key=True).filter(name=name).first()):
            cluster = clusters.create_cluster(name, domain)
            cluster.live = True
            cluster.save(update_fields=["live"])
        if not cluster.live or cluster.domain != domain:
            raise ConflictError(
                f"{name} is already {f'a {cluster.domain}' if cluster.live else 'an imported'} cluster."
            )
        link, _ = Link.objects.update_or_create(cluster=cluster, defaults={"address": connection.address})
        audit.record("connected", f"cluster {name}", json.dumps(connection.address))
        return configure(link, allowed, pipeline)


def configure(link: Link, data: Mapping[str, Any], pipeline: str | None = None) -> Link:
    """Only the fields in `data` are written: the watcher has its own in the same row."""
    fields, cluster = validated(LinkSerializer(link, data=data, partial=True)), link.cluster
    with transaction.atomic():
        if scheduler := fields.get("scheduler"):
            if not cluster.plugin.schedules:
                raise InputError(
                    [Problem("scheduler", f"Restow cannot be the scheduler of a {cluster.domain} cluster")]
                )
            chosen = pipeline or cluster.schedulers.get(scheduler) or ensure_default(cluster.domain)
            clusters.map_schedulers(cluster, cluster.schedulers | {scheduler: chosen})
        return _update(link, "configured", **fields)


def pause(link: Link, author: str) -> Link:
    return link if link.paused else _update(link, "paused", paused=f"{author} pressed the switch")


def resume(link: Link) -> Link:
    return _update(link, "resumed", paused="", halted=False, resumed=timezone.now())


def _update(link: Link, action: str, **fields: Any) -> Link:
    if fields:
        audit.record(action, f"cluster {link.cluster}", json.dumps(fields) if action == "configured" else "")
        Link.objects.filter(pk=link.pk).update(**fields)
    link.refresh_from_db()
    return link
