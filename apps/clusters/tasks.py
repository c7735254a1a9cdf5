from contextlib import suppress
from datetime import timedelta

from django.utils import timezone

from apps.clusters import prometheus, store
from apps.clusters.knowledge import prune_tables
from apps.clusters.models import Cluster, KnowledgeSource
from apps.site.celery import app
from apps.site.errors import DeletedError


@app.task  # type: ignore[untyped-decorator]
def checkpoint(cluster_id: int) -> None:
    for cluster in Cluster.objects.filter(pk=cluster_id):
        with suppress(DeletedError):
            store.write_checkpoint(cluster)


@app.task  # type: ignore[untyped-decorator]
def pull(source_id: int) -> None:
    for source in KnowledgeSource.objects.filter(pk=source_id):
        prometheus.pull(source)


def tick() -> None:
    prune_tables()
    now = timezone.now()
    for source in (waiting := KnowledgeSource.objects.filter(due__lte=now)):
        if waiting.filter(pk=source.pk).update(due=now + timedelta(seconds=source.every_seconds)):
            pull.apply_async((source.pk,), expires=source.every_seconds)
    due = Cluster.objects.filter(changes_since_checkpoint__gte=store.CHECKPOINT_EVERY)
    for cluster_id in due.values_list("pk", flat=True):
        if due.filter(pk=cluster_id).update(changes_since_checkpoint=0):
            checkpoint.delay(cluster_id)
