from typing import Any

from django.apps import AppConfig
from django.db import connection
from django.db.models.signals import post_migrate


class PipelinesConfig(AppConfig):
    name = "apps.pipelines"

    def ready(self) -> None:
        post_migrate.connect(_seed, sender=self)


def _seed(using: str, **kwargs: Any) -> None:
    from apps.pipelines.services import ensure_default

    if using == connection.alias and "pipelines_pipeline" in connection.introspection.table_names():
        ensure_default("kubernetes")
