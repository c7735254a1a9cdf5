"""What it takes to empty some hosts."""

from collections import Counter
from dataclasses import replace

from pydantic import Field

from restow.framework import NO_DESTINATION, RestowError, StepParams
from restow.runtime.descheduling.plan import History, Plan
from restow.runtime.descheduling.reports import report_on
from restow.runtime.placement import Report
from restow.runtime.what_if.scene import Scene


class DrainQuestion(StepParams):
    hosts: list[str] = Field(min_length=1, description="By name, or as label=value.")


def drain(scene: Scene, question: DrainQuestion) -> tuple[Report, Plan]:
    """The hosts count as cordoned. The plan is left applied, and `Plan.undo` takes it back."""
    hosts, protections = scene.hosts(question.hosts), {"cooldownSeconds": 0, "noReturnSeconds": 0}
    spec = scene.vacating("drain", protections | scene.domain.eviction_rules.for_draining, hosts=hosts)
    plan = replace(scene, history=History()).planner(spec).plan()
    if plan.left_out:
        raise RestowError(f"the drain cannot be planned: {plan.left_out['Vacate']}")
    report, missing = report_on(plan), Counter[str]()
    for finding in plan.spared.values():
        if finding.hold and finding.hold.by == NO_DESTINATION:
            missing.update(finding.workload.requests)
    waves = Counter(each["wave"] for each in report["evictions"])
    return {
        "hosts": hosts,
        "possible": not report["spared"],
        "evictions": report["evictions"],
        "waves": [waves[number] for number in sorted(waves)],
        "blockers": report["spared"],
        "missing": {name: scene.cluster.format_amount(name, amount) for name, amount in missing.items()},
    }, plan
