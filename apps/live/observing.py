"""Restow's own account of what other schedulers do."""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

from apps.clusters.store import State
from apps.placement.engines import Engine, engine_for
from apps.placement.models import Decision, Outcome, Source
from apps.placement.records import TOP_HOSTS
from apps.placement.services import BATCH_SECONDS, store_batch
from restow.framework import RestowError, Workload
from restow.runtime.intake import Intake


class Observer:
    def __init__(self, own_scheduler: str) -> None:
        self._own_scheduler = own_scheduler
        self._given_up: dict[str, None] = {}  # in order

    @property
    def busy(self) -> bool:
        return bool(self._given_up)

    def take_in(self, state: State, intake: Intake, *, in_touch: bool) -> None:
        """Apply and log the change. Out of touch the view is partial, and would give a false account."""
        change = intake.change
        self._given_up |= dict.fromkeys(intake.given_up)
        state.apply(change)
        engines = _engines(state, self._own_scheduler)
        placed = [state.snapshot.workloads[name] for name in intake.placed if in_touch]
        # Those just placed are logged as waiting, and then take their hosts in turn, as they did in the cluster.
        judged = [(each, each.host, engine) for each in placed if (engine := engines(each.scheduler))]
        for workload, _, _ in judged:
            state.snapshot.assign(workload, None)
            change.assign.append((workload.name, None))
        if change.put or change.remove:
            state.log(change)
        rows = []
        for earlier, (workload, host, engine) in enumerate(judged):
            rows.append(_reconstruct(engine, workload, host, earlier))
            state.snapshot.assign(workload, host)
        deadline = time.monotonic() + BATCH_SECONDS
        while in_touch and self._given_up and time.monotonic() < deadline:
            del self._given_up[name := next(iter(self._given_up))]
            waiting = state.snapshot.workloads.get(name)
            if waiting and not waiting.host and (its_engine := engines(waiting.scheduler)):
                rows.append(_reconstruct(its_engine, waiting, None, len(judged)))
        store_batch(state, rows)


def _engines(state: State, own_scheduler: str) -> Callable[[str], Engine | None]:
    @cache
    def find(scheduler: str) -> Engine | None:
        try:
            return None if scheduler == own_scheduler else engine_for(state, scheduler)
        except RestowError:
            return None

    return find


def _reconstruct(engine: Engine, workload: Workload, host: str | None, earlier: int) -> Decision:
    decision, report = engine.placer.judge(workload, TOP_HOSTS)
    report |= {"standing": decision.standing(host) if host else None, "earlier": earlier}
    real: dict[str, Any] = {"host": host or "", "outcome": Outcome.PLACED if host else Outcome.PENDING}
    return engine.row(decision, report, source=Source.RECONSTRUCTION, **real)
