"""Plain SQL for what every placement does. Building a QuerySet takes three times as long as running it."""

from typing import Any, TypeVar

from django.db import connection
from django.db.models import Model

M = TypeVar("M", bound=Model)


def one(model: type[M], condition: str, *values: object) -> M | None:
    rows = model._default_manager.raw(f"SELECT * FROM {model._meta.db_table} WHERE {condition}", values)
    return next(iter(rows), None)


def execute(statement: str, *values: Any) -> tuple[Any, ...] | None:
    """The first row of the result, if there is one."""
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchone() if cursor.description else None


def select(statement: str) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return list(cursor.fetchall())
