from difflib import unified_diff

from restow.framework import PipelineSpec
from restow.runtime.writing import as_yaml


def yaml_of(spec: PipelineSpec) -> str:
    return as_yaml([spec.as_document()])


def diff(before: PipelineSpec | None, after: PipelineSpec) -> list[tuple[str, str]]:
    """Lines of YAML, each with its sign: "+", "-", " ", or "@" where lines are left out."""
    lines = list(unified_diff(yaml_of(before).splitlines() if before else [], yaml_of(after).splitlines()))[
        3:
    ]
    return [(line[0], "…" if line[0] == "@" else line) for line in lines]
