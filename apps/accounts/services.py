import re
from datetime import timedelta

from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import Role, Token
from restow.framework import InputError, Problem
from restow.framework.spec import NAME_PATTERN


def create_token(name: str, role: str, pipeline: str = "", cluster: str = "", days: int | None = None) -> str:
    """The new token's secret, which is shown this once."""
    if not all(re.fullmatch(NAME_PATTERN, each) for each in (name, pipeline or name, cluster or name)):
        raise InputError(
            [Problem("name", "a name is up to 100 letters, digits, dots, dashes and underscores")]
        )
    if role == Role.SCHEDULER and not pipeline:
        raise InputError([Problem("pipeline", "a scheduler token needs --pipeline")])
    if role != Role.SCHEDULER and (pipeline or cluster):
        raise InputError([Problem("role", "only a scheduler token can be held to a pipeline or a cluster")])
    if days is not None and not 0 < days <= 36_500:
        raise InputError([Problem("days", "must be between 1 and 36500")])
    expires = timezone.now() + timedelta(days) if days else None
    audit.record(
        "created", f"token {name}", f"role {role}, {f'for {days} days' if days else 'never expires'}"
    )
    return Token.issue(name, role, expires, pipeline=pipeline, cluster=cluster)


def revoke(token: Token) -> None:
    audit.record("revoked", f"token {token.name}")
    token.delete()
