"""The fewest safe moves that let a pending workload fit."""

from pydantic import Field

from restow.framework import InputError, StepParams, Workload
from restow.framework.queueing import Gang, Queueing
from restow.runtime.descheduling.plan import Plan
from restow.runtime.descheduling.reports import report_on
from restow.runtime.placement import Placer, Report
from restow.runtime.queues.fitting import choices
from restow.runtime.what_if.room_search import RoomSearch
from restow.runtime.what_if.scene import Scene


class RoomQuestion(StepParams):
    workload: str = Field(description="One that is pending, or that waits in a queue.")
    allow_downtime: bool = Field(
        default=False, description="Also move what a drain would, such as an owner's only replica."
    )


def make_room(scene: Scene, question: RoomQuestion) -> tuple[Report, Plan]:
    """The plan is left applied, and `Plan.undo` takes it back. It is empty if no moves would do, or none is needed."""
    protections = scene.domain.eviction_rules.for_draining if question.allow_downtime else {}
    search = RoomSearch(scene, protections)
    name, members = _members(search.placer, question.workload)
    hosts, message = search.settle(members)
    moves = {
        each.workload.name: search.pinned(each.workload, each.destination)
        for each in search.plan.evictions.values()
    }
    search.plan.undo()
    plan = search.plan
    if hosts and moves:  # once more by the ordinary planner, which will also check it when it is approved
        reason = f"it makes room for {name}"
        plan = scene.planner(
            scene.vacating(
                "make-room", protections, hosts=sorted(set(hosts.values())), moves=moves, reason=reason
            )
        ).plan()
        if plan.evictions.keys() != moves.keys():
            plan.undo()
            hosts, message = {}, "the moves that were found do not hold together"
    plan.spared = {} if hosts else search.plan.spared
    report = report_on(plan)
    return {
        "workload": name,
        "possible": bool(hosts),
        "hosts": hosts,
        "evictions": report["evictions"],
        "blockers": report["spared"][:100],
        "exhaustive": search.exhaustive,
        "message": message,
    }, plan


def _members(placer: Placer, name: str) -> tuple[str, list[Workload]]:
    cluster, queueing = placer.cluster, placer.cluster.queueing
    if queueing and name not in cluster.workloads and (gang := _waiting_gang(queueing, name)):
        obstacle = queueing.obstacle(gang)
        if obstacle or not (flavors := next(choices(queueing, queueing.queues[gang.queue], gang), None)):
            raise InputError(
                f"no move would help {gang.name}: {obstacle.message if obstacle else 'it lacks quota'}"
            )
        parts = zip(gang.parts, flavors, strict=True)
        return gang.name, [each for part, own in parts for each in queueing.members(gang, part, own)]
    if (workload := placer.find(name)).host:
        raise InputError(f"{workload.name} already runs on {workload.host}")
    return workload.name, [cluster.effective(workload)]


def _waiting_gang(queueing: Queueing, name: str) -> Gang | None:
    """By its name in the queue or by that of its Job, with or without the namespace."""
    namespace, _, own = name.rpartition("/")
    ends = tuple(f"{namespace}/{prefix}{own}" for prefix in ("", "job-", "pod-"))
    found = [
        gang
        for gang in queueing.gangs.values()
        if gang.flavors is None and (gang.name in ends if namespace else gang.name.endswith(ends))
    ]
    if found[1:]:
        raise InputError(f"'{name}' could be {', '.join(gang.name for gang in found[:5])}")
    return found[0] if found else None
