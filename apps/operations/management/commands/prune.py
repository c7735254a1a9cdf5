from argparse import ArgumentParser
from datetime import timedelta
from typing import Any

from django.utils import timezone

from apps.accounts import audit
from apps.operations.retention import prune
from apps.site.commands import ServiceCommand


class Command(ServiceCommand):
    help = "Drop the history that is older than so many days, as RESTOW_RETENTION_DAYS does every hour."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--days", type=int, choices=range(1, 36_501), metavar="N", required=True)

    def handle(self, *args: Any, days: int, **options: Any) -> None:
        gone = ", ".join(f"{count} {what}" for what, count in prune(timezone.now() - timedelta(days)).items())
        audit.record("pruned", "the history", f"older than {days} days: {gone}")
        self.stdout.write(f"Dropped {gone}.")
