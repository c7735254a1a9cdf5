from apps.clusters import store
from apps.clusters.knowledge import prune_tables
from apps.clusters.models import Cluster
from apps.site.celery import app


@app.task  # type: ignore[untyped-decorator]
def checkpoint(cluster_id: int) -> None:
    for cluster in Cluster.objects.filter(pk=cluster_id):
        store.write_checkpoint(cluster)


def tick() -> None:
    prune_tables()
    due = Cluster.objects.filter(changes_since_checkpoint__gte=store.CHECKPOINT_EVERY)
    for cluster_id in due.values_list("pk", flat=True):
        if due.filter(pk=cluster_id).update(changes_since_checkpoint=0):
            checkpoint.delay(cluster_id)
