"""Locks on a cluster's row. A transaction that adds rows to a cluster takes one before all else."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum

from django.db import connection, transaction

from apps.site.errors import DeletedError
from apps.site.sql import execute


class Lock(StrEnum):
    KEEP = "FOR KEY SHARE"  # holds off its deletion, and nothing else
    WRITE = "FOR NO KEY UPDATE"  # also other writers of its contents
    DELETE = "FOR UPDATE"  # everybody


@contextmanager
def locked(cluster_id: int, lock: Lock = Lock.KEEP) -> Iterator[int]:
    """A transaction in which the cluster exists. Yields its version."""
    clause = lock if connection.features.has_select_for_update else ""  # SQLite has one writer at a time
    with transaction.atomic():
        if not (row := execute(f"SELECT version FROM clusters_cluster WHERE id = %s {clause}", cluster_id)):
            raise DeletedError("The cluster has been deleted.")
        yield row[0]
