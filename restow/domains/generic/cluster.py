"""The generic domain's records and columns."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from restow import framework
from restow.framework import Inventory, Move, Record, Snapshot

SCALE = 1000  # columns hold thousandths, so that an exact fit never fails on rounding

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]


class _Named(Record, forbid_unknown_fields=True, rename="camel"):
    name: Annotated[str, msgspec.Meta(min_length=1, max_length=253, pattern=r"^[^\x00-\x1f]*$")]
    api_version: str = ""
    resources: dict[str, Amount] = {}

    @property
    def full_name(self) -> str:
        return self.name

    def amounts(self) -> dict[str, int]:
        return {resource: round(amount * SCALE) for resource, amount in self.resources.items()}


class Host(_Named):
    pass


class Workload(_Named):
    host: str | None = None
    priority: int = 0
    movable: bool = False  # whether it can run elsewhere once it is evicted
    last_move: Move | None = None


@dataclass(slots=True, eq=False, kw_only=True)
class GenericWorkload(framework.Workload):
    record: Workload


class GenericCluster(Snapshot[GenericWorkload]):
    workload_kind = "Workload"

    def __init__(self, records: Inventory) -> None:
        hosts = records.of(Host)
        super().__init__(records, hosts)
        amounts = [hosts[name].amounts() for name in self.names]
        self.allocatable = {
            resource: np.array([host.get(resource, 0) for host in amounts], dtype=np.int64)
            for resource in sorted({resource for host in amounts for resource in host})
        }
        self.requested = {resource: np.zeros_like(column) for resource, column in self.allocatable.items()}
        for record in records.of(Workload).values():
            self._admit(record)

    def workload_of(self, record: Workload) -> GenericWorkload:
        requests = {resource: amount for resource, amount in sorted(record.amounts().items()) if amount}
        return GenericWorkload(
            name=record.name,
            host=record.host or None,
            signature=tuple(requests.items()),
            priority=record.priority,
            record=record,
            requests=requests,
        )

    def format_amount(self, resource: str, amount: int) -> str:
        return f"{amount / SCALE:.15g}"

    def warnings(self) -> list[str]:
        strays = [name for name, load in self.workloads.items() if load.host and load.host not in self.row_of]
        return (
            [f"{len(strays)} workloads, such as {strays[0]}, run on hosts that are missing."]
            if strays
            else []
        )

    def _occupy(self, workload: GenericWorkload, row: int, sign: int) -> None:
        for resource, amount in workload.requests.items():
            if resource in self.requested:
                self.requested[resource][row] += sign * amount

    def _record_of(self, workload: GenericWorkload) -> Record:
        return msgspec.structs.replace(workload.record, host=workload.host)
