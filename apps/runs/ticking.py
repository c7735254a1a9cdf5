"""The periodic tick. Each app does its part in `tasks.tick`; several tickers at once do no harm."""

import logging
from importlib import import_module

from django.apps import apps
from django.db import close_old_connections
from django.utils.module_loading import module_has_submodule

from apps.site.memory import collect_if_grown

TICK_SECONDS = 2


def tick() -> None:
    for config in apps.get_app_configs():
        if config.name.startswith("apps.") and module_has_submodule(config.module, "tasks"):
            close_old_connections()
            try:
                import_module(f"{config.name}.tasks").tick()
            except Exception:  # the database or the broker may be away, and the next tick must come
                logging.getLogger(__name__).exception("The tick of %s failed.", config.name)
    collect_if_grown()
