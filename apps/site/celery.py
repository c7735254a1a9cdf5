import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "apps.site.settings")

app = Celery("restow")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
