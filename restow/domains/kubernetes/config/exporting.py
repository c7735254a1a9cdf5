"""Pipelines as a KubeSchedulerConfiguration. Whatever Restow does not model stays at its default."""

from collections.abc import Sequence
from typing import Any

from restow.domains.kubernetes.config.plugins import FILTERS, GROUP, SCREENS, WEIGHTS, used_by
from restow.framework import InputError, PipelineSpec, Problem, StepSpec

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def export_pipelines(pipelines: Sequence[PipelineSpec]) -> dict[str, Any]:
    profiles = [_profile(spec) for spec in pipelines]
    return {"apiVersion": f"{GROUP}/v1", "kind": "KubeSchedulerConfiguration", "profiles": profiles}


def _profile(spec: PipelineSpec) -> dict[str, Any]:
    filters = {step.name: _params(step, "filter") for step in spec.filters}
    weighers = {step.name: _params(step, "weigher") for step in spec.weighers if step.multiplier}
    if problems := _obstacles(spec, filters, weighers):
        raise InputError(problems, f"pipeline {spec.name} cannot be a KubeSchedulerConfiguration")
    screens = [name for name, params in filters.items() if params.pop("preFilterOnly", False)]
    scores = [
        {"name": step.name, "weight": int(step.multiplier)} for step in spec.weighers if step.multiplier
    ]
    # Plugins are disabled by name, since "*" would also switch off those that Restow does not model.
    unused = [name for name in dict.fromkeys((*FILTERS, *WEIGHTS)) if name not in filters | weighers]
    not_filtering = [name for name in FILTERS if name not in filters and name in weighers]
    not_scoring = [name for name in WEIGHTS if name not in weighers and name in filters]
    points: dict[str, dict[str, list[Any]]] = {
        "multiPoint": {"disabled": _named(unused)},
        "preFilter": {"disabled": _named([name for name in not_filtering if name in SCREENS])},
        "filter": {
            "enabled": _named([name for name in filters if name not in screens]),
            "disabled": _named(not_filtering + screens),
        },
        "score": {"enabled": scores, "disabled": _named(not_scoring)},
    }
    plugins = {point: {key: names for key, names in sets.items() if names} for point, sets in points.items()}
    args = {name: _args(name, filters.get(name, {}), weighers.get(name, {})) for name in filters | weighers}
    return {
        "schedulerName": spec.name,
        "plugins": {point: sets for point, sets in plugins.items() if sets},
        "pluginConfig": [{"name": name, "args": own} for name, own in args.items() if own],
    }


def _obstacles(spec: PipelineSpec, filters: dict[str, Any], weighers: dict[str, Any]) -> list[Problem]:
    problems = []
    if spec.aggregation != "sum":
        problems.append(Problem("aggregation", "kube-scheduler only sums"))
    for field, steps, known in (("filters", spec.filters, FILTERS), ("weighers", spec.weighers, WEIGHTS)):
        seen = set()
        for index, step in enumerate(steps):
            multiplier = getattr(step, "multiplier", 1)
            if not multiplier:
                continue
            if step.name not in known:
                problems.append(Problem(f"{field}[{index}]", f"{step.label} is no kube-scheduler plugin"))
            elif step.name in seen:
                problems.append(Problem(f"{field}[{index}]", f"{step.label}: a plugin can run only once"))
            elif multiplier < 0 or multiplier % 1:
                message = f"{step.label}: a weight is a positive whole number, not {multiplier}"
                problems.append(Problem(f"{field}[{index}].multiplier", message))
            seen.add(step.name)
    spread = [
        {"defaultingType": "System"} | each[name]
        for each in (filters, weighers)
        if (name := "PodTopologySpread") in each
    ]
    if len(spread) == 2 and spread[0] != spread[1]:
        problems.append(Problem("weighers", "PodTopologySpread must have the same params as the filter"))
    return problems


def _params(step: StepSpec, role: str) -> dict[str, Any]:
    params = {key: value for key, value in step.params.items() if value != []}
    if role == "weigher":
        params.pop("preFilterOnly", None)
    return {key: value for key, value in params.items() if used_by(role, key)}


def _args(name: str, as_filter: dict[str, Any], as_weigher: dict[str, Any]) -> dict[str, Any]:
    args = as_filter | as_weigher
    if name == "NodeAffinity":  # the filter reads one half of the added affinity, and the weigher the other
        halves = ((_REQUIRED, as_filter), (_PREFERRED, as_weigher))
        added = {half: rules for half, own in halves if (rules := own.get("addedAffinity", {}).get(half))}
        return {"addedAffinity": added} if added else {}
    if strategy := args.get("scoringStrategy"):
        if strategy.get("type") != "RequestedToCapacityRatio":
            strategy.pop("requestedToCapacityRatio", None)
        args["scoringStrategy"] = {"type": "LeastAllocated"} | strategy
    return args


def _named(names: list[str]) -> list[dict[str, str]]:
    return [{"name": name} for name in names]
