from typing import Any

from django.core.management import BaseCommand, CommandError

from restow.framework import RestowError


class ServiceCommand(BaseCommand):
    """Bad input ends it with a message and status 2, as it does the file commands."""

    requires_system_checks = ()  # they would load every view

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (RestowError, OSError) as error:
            raise CommandError(error, returncode=2) from None
