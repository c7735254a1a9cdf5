from apps.runs.models import UNFINISHED
from apps.simulations.comparing import help_with
from apps.simulations.models import Trial
from apps.site.celery import app


@app.task  # type: ignore[untyped-decorator]
def help_compare(run_id: int) -> None:
    help_with(run_id)


def tick() -> None:
    if (abandoned := Trial.objects.exclude(run__state__in=UNFINISHED)).exists():
        abandoned.delete()
