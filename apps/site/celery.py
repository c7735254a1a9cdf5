import logging
import os

from celery import Celery
from kombu.exceptions import KombuError

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "apps.site.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")  # they would load every view

app = Celery("restow")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


def send_task(name: str, *args: object) -> None:
    """For work that the database knows of, so that the tick sends it again if the broker is away."""
    try:
        app.send_task(name, args)
    except (KombuError, OSError) as error:
        logging.getLogger(__name__).warning("%s%s waits for the broker: %s", name, args, error)
