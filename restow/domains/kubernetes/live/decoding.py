"""Live objects as records. The apiserver has accepted them, so a surprise must not stop Restow."""

import re
from functools import reduce
from operator import getitem
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from restow.domains.kubernetes.objects import Controller, KubeObject, Pod
from restow.domains.kubernetes.reading import without_template
from restow.framework import Document, InputError
from restow.framework.documents import Origin, without_nul

K = TypeVar("K", bound=KubeObject)

MAX_UNREADABLE = 100  # fields of one pod

_ORIGIN = Origin("the cluster", b"")


def decode(kind: type[K], body: bytes | msgspec.Raw) -> K:
    """A pod that has an unreadable field still takes up its room, so it is kept without the field, and flagged."""
    text, first = without_nul(bytes(body)), ""
    for attempt in range(MAX_UNREADABLE, -1, -1):
        try:
            record = Document(_ORIGIN, (0,), kind.__name__, "", msgspec.Raw(text)).decode(kind)
            break
        except InputError as error:
            if kind is not Pod or not attempt:
                raise
            text, field = _without(text, *error.problems[0])
            first = first or field
    if first:
        meta = record.metadata
        record.metadata = replace(meta, annotations=replace(meta.annotations, unreadable=first))
    if isinstance(record, Controller):
        without_template(record)
    return record


def _without(text: bytes, field: str, message: str) -> tuple[bytes, str]:
    path: list[str | int] = [
        int(part) if part.isdecimal() else part for part in re.findall(r"[^.\[\]]+", field)
    ]
    if quantity := re.match(r"(\w+)\.(\S+): ", message):  # see `check_quantities`
        path, field = [*path, *quantity.groups()], f"{field}.{quantity[1]}.{quantity[2]}"
    data = msgspec.json.decode(text)
    try:
        del reduce(getitem, path[:-1], data)[path[-1]]
    except (LookupError, TypeError):
        raise InputError(message, "a pod") from None
    return msgspec.json.encode(data), field
