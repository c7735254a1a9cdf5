"""A stored decision, arranged for its page."""

from collections import defaultdict
from typing import Any

from apps.placement.models import Decision
from apps.placement.records import refusals
from apps.site.charts import Figure, figure, text
from apps.site.templatetags.display import number


def sentence(decision: Decision) -> str:
    """Who won, over whom, by how much, and which weigher decided it."""
    report = decision.report
    if not decision.host:
        return f"{decision.workload} was not placed: {report['message']}"
    went = f"{decision.workload} {'would go' if decision.dry_run else 'went'} to {decision.host}"
    if len(report["ranking"]) == 1:
        return f"{went}, the only host that passed every filter."
    winner, second = report["ranking"][:2]
    if (lead := winner["total"] - second["total"]) == 0:
        return (
            f"{went}, which tied with {second['host']} at {number(winner['total'])} and has the earlier name."
        )
    gaps = {step: score - second["scores"][step] for step, score in winner["scores"].items()}
    step = max(gaps, key=gaps.__getitem__, default=None)
    decided = f"; {step} decided it, with {number(gaps[step])} more" if step else ""
    return f"{went}, {number(lead)} {'point' if lead == 1 else 'points'} ahead of {second['host']}{decided}."


def funnel(decision: Decision) -> list[dict[str, Any]]:
    """Each filter in order, with how many hosts it refused and why, and how many it left."""
    reasons = defaultdict(list)
    for label, reason, rows in refusals(decision):
        reasons[label].append((len(rows), reason))
    left, stages = decision.report["hosts"], []
    for step in decision.revision.spec.filters if decision.revision and left else ():
        refused = decision.report["rejections"].get(step.label, 0)
        left -= refused
        stages.append({"step": step.label, "refused": refused, "left": left, "reasons": reasons[step.label]})
    return stages


def score_rows(decision: Decision) -> list[dict[str, Any]]:
    return [
        host | {"cells": [(score, host["raw"][step]) for step, score in host["scores"].items()]}
        for host in decision.report["ranking"]
    ]


def score_chart(decision: Decision) -> Figure | None:
    if not (ranking := decision.report["ranking"]):
        return None
    hosts = [text(each["host"]) for each in ranking]
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": text(step),
            "y": hosts,
            "x": [each["scores"][step] for each in ranking],
        }
        for step in ranking[0]["scores"]
    ]
    return figure(
        bars,
        barmode="relative",
        height=130 + 28 * len(hosts),
        xaxis={"title": {"text": "Weighted score"}},
        yaxis={"autorange": "reversed", "type": "category"},
    )
