"""Pipelines from files and request bodies, in any accepted format, checked against the catalogue."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from restow.framework import Conversion, Document, InputError, PipelineSpec, Problem, StepSpec, validate
from restow.runtime.registry import StepKind, domains, find_domain, find_step


def steps_of(spec: PipelineSpec) -> Iterator[tuple[StepKind, int, StepSpec]]:
    yield from (("filter", index, step) for index, step in enumerate(spec.filters))
    yield from (("weigher", index, step) for index, step in enumerate(spec.weighers))


def parse_pipeline(data: object) -> PipelineSpec:
    """A pipeline in Restow's own format, or an InputError that lists every problem with its path."""
    spec = validate(PipelineSpec, data)
    _check_steps(spec)
    return spec


def read_pipelines(documents: Sequence[Document], *, skip_unknown: bool = False) -> Conversion:
    """Every pipeline among the documents. The rest of a longer manifest is passed over."""
    result = Conversion()
    for document in documents:
        try:
            found = _convert(document)
            if found.unknown and not skip_unknown:
                raise InputError(
                    f"Restow does not model: {'; '.join(found.unknown)}. "
                    "To go on without them, use --skip-unknown (over REST, skip_unknown=true). "
                    + " ".join(found.notes)
                )
        except InputError as error:
            raise (
                error if error.where.startswith(document.source) else error.within(document.source)
            ) from None
        result.pipelines += found.pipelines
        result.unknown += found.unknown
        result.notes += [f"Left out: {unknown}." for unknown in found.unknown] + found.notes
    source = documents[0].source if documents else ""
    if not result.pipelines:
        raise InputError("holds no Pipeline and no scheduler configuration", source)
    for name, count in Counter(spec.name for spec in result.pipelines).items():
        if count > 1:
            raise InputError(f"holds {count} pipelines named {name}", source)
    return result


def export_pipelines(specs: Sequence[PipelineSpec]) -> dict[str, Any]:
    """The pipelines as the configuration of their domain's own scheduler."""
    return find_domain(common_domain(specs)).export_pipelines(specs)


def common_domain(specs: Sequence[PipelineSpec]) -> str:
    if len(names := sorted({spec.domain for spec in specs})) > 1:
        raise InputError(f"the pipelines belong to different domains: {', '.join(names)}")
    return names[0]


def _convert(document: Document) -> Conversion:
    if (document.kind.lower() == "pipeline" and document.api_version.startswith("restow")) or (
        document.kind in ("", "Pipeline") and "name" in document.data()
    ):
        return Conversion([parse_pipeline(document.data())])
    for domain in domains().values():
        if found := domain.import_pipelines(document):
            for spec in found.pipelines:
                _check_steps(spec)
            return found
    return Conversion()


def _check_steps(spec: PipelineSpec) -> None:
    find_domain(spec.domain)
    problems, seen = [], set()
    for kind, index, step in steps_of(spec):
        path = f"{kind}s[{index}]"
        if (kind, step.label) in seen:
            problems.append(Problem(f"{path}.id", f"{step.label} is listed twice; give one an id of its own"))
        seen.add((kind, step.label))
        try:
            validate(find_step(step.name, kind, spec.domain).Params, step.params, f"{path}.params")
        except InputError as error:
            problems += [Problem(field or f"{path}.name", message) for field, message in error.problems]
    if problems:
        raise InputError(problems, f"pipeline {spec.name}")
