from django.apps import AppConfig

from restow.runtime import tune_process


class SiteConfig(AppConfig):
    name = "apps.site"

    def ready(self) -> None:
        tune_process()
