"""A KubeSchedulerConfiguration as pipelines, one for each profile."""

import re
from collections.abc import Iterator
from typing import Any

from restow.domains.kubernetes.config.plugins import (
    BUILT_IN,
    FILTERS,
    FIT,
    GROUP,
    NOT_MODELLED,
    OLD_SCORERS,
    SCREENS,
    VERSIONS,
    WEIGHTS,
    used_by,
)
from restow.domains.kubernetes.config.schema import Configuration, PluginSet, Profile
from restow.framework import (
    Conversion,
    Document,
    InputError,
    PipelineSpec,
    Problem,
    suggest,
    validate,
)

KIND = "KubeSchedulerConfiguration"
_KNOWN = {*FILTERS, *WEIGHTS, *OLD_SCORERS, *BUILT_IN, *NOT_MODELLED}


def import_pipelines(document: Document) -> Conversion | None:
    for inner in _unwrap(document):
        try:
            return _convert(inner.data())
        except InputError as error:
            raise (error if error.where.startswith(inner.source) else error.within(inner.source)) from None
    return None


def _unwrap(document: Document) -> Iterator[Document]:
    if document.kind == KIND:
        yield document
    elif document.kind == "ConfigMap" and isinstance(files := document.data().get("data"), dict):
        for name, text in files.items():
            if isinstance(text, str) and KIND in text:
                yield from (each for each in document.embedded(text, "data", name) if each.kind == KIND)


def _convert(data: dict[str, Any]) -> Conversion:
    group, _, version = str(data.get("apiVersion")).rpartition("/")
    if group != GROUP or version not in VERSIONS:
        accepted = f"accepted are {GROUP}/{', '.join(VERSIONS)}"
        raise InputError([Problem("apiVersion", f"unknown or unsupported version {version}; {accepted}")])
    config, result = validate(Configuration, data), Conversion()
    if version != "v1":
        result.notes.append(f"Version {version} is retired. Its default weights apply, with today's plugins.")
    for index, profile in enumerate(config.profiles or [Profile()]):
        result.pipelines.append(_ProfileConverter(profile, version, f"profiles[{index}]", result).convert())
    if any(part.percentage_of_nodes_to_score not in (None, 100) for part in (config, *config.profiles)):  # type: ignore[attr-defined]
        result.notes.append("percentageOfNodesToScore is not modelled: Restow scores every node.")
    for index, extender in enumerate(config.extenders):
        # Only the host is shown: the rest of an extender's address often holds a secret.
        host = re.sub(r"^(?:\w+://)?(?:.*@)?([^/?#]*).*", r"\1", extender.url_prefix, flags=re.DOTALL)
        result.unknown.append(f"the extender at {host} (extenders[{index}])")
    result.notes = list(dict.fromkeys(result.notes))
    return result


class _ProfileConverter:
    def __init__(self, profile: Profile, version: str, path: str, result: Conversion) -> None:
        self._profile, self._plugins, self._path, self._result = profile, profile.plugins, path, result
        self._version_name, self._version = version, VERSIONS[version]
        self._args = {
            config.name: {
                k: v for k, v in config.args.items() if k not in ("apiVersion", "kind") and v is not None
            }
            for config in profile.plugin_config
        }
        self._args.get("VolumeBinding", {}).clear()  # they concern binding and scoring by capacity

    def convert(self) -> PipelineSpec:
        self._check_names()
        filters = [self._step(name, "filter") for name in self._enabled(self._plugins.filter, FILTERS)]
        listed = {step["name"] for step in filters}
        filters += (
            {"name": name, "params": {"preFilterOnly": True}}
            for name in self._enabled(self._plugins.pre_filter, SCREENS)
            if name not in listed
        )
        document = {"name": self._profile.scheduler_name, "filters": filters, "weighers": self._weighers()}
        return validate(PipelineSpec, document, self._path)

    def _enabled(self, point: PluginSet, capable: tuple[str, ...]) -> dict[str, int]:
        """The plugins that run at an extension point, in kube-scheduler's order, with their weights."""
        multi_point = self._plugins.multi_point
        defaults = dict.fromkeys(FILTERS, 1) | self._version.weights
        everywhere = {name: weight for name, weight in defaults.items() if not multi_point.disables(name)}
        if point is self._plugins.score and FIT not in self._version.weights:
            everywhere.pop(FIT, None)
        everywhere |= multi_point.weights
        inherited = {name: weight for name, weight in everywhere.items() if not point.disables(name)}
        first = {name: 1 for name in point.weights if name in inherited and self._version.listed_first}
        return {
            name: weight for name, weight in (first | inherited | point.weights).items() if name in capable
        }

    def _weighers(self) -> list[dict[str, Any]]:
        scorers = self._enabled(self._plugins.score, (*WEIGHTS, *OLD_SCORERS))
        listed = self._plugins.score.weights | self._plugins.multi_point.weights
        if FIT in scorers:
            if clash := next((name for name in OLD_SCORERS if name in listed), None):
                self._refuse(
                    "score", f"{clash} and {FIT} cannot both score; keep {FIT}, with a scoringStrategy"
                )
            if scorers.pop("NodeResourcesLeastAllocated", None):
                self._note(f"{FIT} replaces the default scorer NodeResourcesLeastAllocated.")
        weighers: list[dict[str, Any]] = []
        for name, weight in scorers.items():
            step = self._old_scorer(name) if name in OLD_SCORERS else self._step(name, "weigher")
            if any(other["name"] == step["name"] for other in weighers):
                step["id"] = f"{FIT}/{OLD_SCORERS[name]}"
            weighers.append(step | {"multiplier": weight})
        return weighers

    def _step(self, name: str, role: str) -> dict[str, Any]:
        args = self._args.get(name, {})
        return {"name": name, "params": {key: value for key, value in args.items() if used_by(role, key)}}

    def _old_scorer(self, name: str) -> dict[str, Any]:
        strategy = {"type": OLD_SCORERS[name], **self._args.get(name, {})}
        if "shape" in strategy:
            strategy["requestedToCapacityRatio"] = {"shape": strategy.pop("shape")}
        self._note(f"{name} became {FIT} with the scoring strategy {OLD_SCORERS[name]}.")
        return {"name": FIT, "params": {"scoringStrategy": strategy}}

    def _check_names(self) -> None:
        """Refuse, or report, every plugin that will not become a step."""
        unknown: dict[str, list[str]] = {}
        for field, point in self._plugins:
            where = type(self._plugins).model_fields[field].alias or field
            if len(point.weights) < len(point.enabled):
                self._refuse(where, "a plugin is enabled twice")
            for name in point.weights:
                self._check_version(name, f"plugins.{where}")
                capable = {"filter": FILTERS, "score": (*WEIGHTS, *OLD_SCORERS, "VolumeBinding")}.get(
                    where, _KNOWN
                )
                if name in NOT_MODELLED:
                    self._note(f"{name} is not modelled: {NOT_MODELLED[name]}.")
                elif name not in _KNOWN:
                    unknown.setdefault(name, []).append(where)
                elif name not in capable:
                    self._refuse(where, f"{name} does not run at this extension point")
                elif (name, where) == ("VolumeBinding", "score"):
                    self._note("VolumeBinding's scoring by storage capacity is not modelled.")
            for plugin in point.disabled:
                if plugin.name in BUILT_IN and plugin.name not in point.weights:
                    self._note(f"{plugin.name} is disabled, but Restow always works as if it were on.")
                elif plugin.name not in (*_KNOWN, "*"):
                    self._note(f"{plugin.name} is disabled but unknown; {suggest(plugin.name, _KNOWN)}")
        for name in self._args:
            self._check_version(name, "pluginConfig")
            if name not in _KNOWN and name not in unknown:
                self._note(f"{name} has args but is unknown and not enabled; {suggest(name, _KNOWN)}")
        if len(self._args) < len(self._profile.plugin_config):
            raise InputError([Problem(f"{self._path}.pluginConfig", "a plugin is configured twice")])
        self._result.unknown += (
            f"the plugin {name} ({self._profile.scheduler_name}: {', '.join(points)})"
            for name, points in unknown.items()
        )

    def _check_version(self, name: str, field: str) -> None:
        if name in OLD_SCORERS and not self._version.old_scorers:
            replacement = f"{FIT} with scoringStrategy.type: {OLD_SCORERS[name]}"
            message = f"{name} does not exist in {self._version_name}; use {replacement}"
            raise InputError([Problem(f"{self._path}.{field}", message)])

    def _note(self, note: str) -> None:
        self._result.notes.append(note)

    def _refuse(self, point: str, message: str) -> None:
        raise InputError([Problem(f"{self._path}.plugins.{point}", message)])
