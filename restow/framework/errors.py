"""Errors whose text is written for the user."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple


class RestowError(Exception):
    """Shown as it is, without a traceback."""


class Problem(NamedTuple):
    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class InputError(RestowError):
    """Input that cannot be used. `where` names the file and the object, and each problem its field."""

    def __init__(self, problems: str | Iterable[Problem], where: str = "") -> None:
        self.problems = [Problem("", problems)] if isinstance(problems, str) else list(problems)
        self.where = where
        super().__init__(self.problems, where)

    def within(self, where: str) -> "InputError":
        return type(self)(self.problems, ": ".join(filter(None, (where, self.where))))

    def __str__(self) -> str:
        text = "; ".join(map(str, self.problems))
        return f"{self.where}: {text}" if self.where else text


class TooLargeError(InputError):
    """Input past a stated limit of size."""


class NotReadyError(RestowError):
    """A step, and so perhaps its pipeline, lacks something that it needs."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A clause that names the nearest known word, to follow a complaint about an unknown one."""
    by_lower = {name.lower(): name for name in known}
    if nearest := get_close_matches(word.lower(), by_lower, n=1, cutoff=0.5):
        return f"did you mean {by_lower[nearest[0]]}?"
    return f"known: {', '.join(sorted(by_lower.values())[:20]) or 'none'}"
