from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.live.services import connect
from apps.site.startup import migrate
from restow.framework import RestowError


class Command(BaseCommand):
    help = "Add a live cluster, or connect it anew. Restow may do there only what this command allows."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        where = parser.add_mutually_exclusive_group(required=True)
        where.add_argument(
            "--kubeconfig", type=Path, help="A path that the watcher and the workers can read."
        )
        where.add_argument(
            "--in-cluster", action="store_true", help="Use the service account of Restow's pod."
        )
        parser.add_argument("--context", default="", help="By default, the one that is current now.")
        parser.add_argument(
            "--schedule", default="", metavar="SCHEDULER_NAME", help="Bind the pods that name it."
        )
        parser.add_argument(
            "--pipeline", help="The pipeline that places them. At first, the default profile."
        )
        parser.add_argument("--allow-evictions", action="store_true", help="Carry out approved plans.")

    def handle(self, *args: Any, name: str, kubeconfig: Path | None, schedule: str, **options: Any) -> None:
        if options["pipeline"] and not schedule:
            raise CommandError("--pipeline needs --schedule.", returncode=2)
        migrate()
        address = (
            {"kubeconfig": str(kubeconfig.expanduser().absolute()), "context": options["context"]}
            if kubeconfig
            else {}
        )
        try:
            link = connect(
                name,
                "kubernetes",
                address,
                options["pipeline"],
                scheduler=schedule,
                allow_evictions=options["allow_evictions"],
            )
        except RestowError as error:
            raise CommandError(error, returncode=2) from None
        rights = [f"binds the pods of the scheduler {schedule}"] * bool(schedule) + [
            "may evict"
        ] * link.allow_evictions
        self.stdout.write(f"Connected {name}. Restow {' and '.join(rights) or 'only reads'} there.")
