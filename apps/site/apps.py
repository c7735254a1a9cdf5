from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created

from restow.runtime import tune_process


class SiteConfig(AppConfig):
    name = "apps.site"

    def ready(self) -> None:
        tune_process()
        connection_created.connect(_limit_idle_transactions)


def _limit_idle_transactions(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """A process that is frozen or cut off in mid-transaction must not keep its locks."""
    if connection.vendor == "postgresql":
        milliseconds = round(2000 * settings.RESTOW_LEASE_SECONDS)
        connection.cursor().execute(f"SET idle_in_transaction_session_timeout = {milliseconds}")
