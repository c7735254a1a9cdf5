import textwrap

import pytest

from restow.framework import InputError, read_documents
from restow.runtime.specs import parse_pipeline, read_pipelines

BODY = """\
maxNoOfPodsToEvictPerNode: 2
profiles:
  - name: main
    pluginConfig:
      - name: DefaultEvictor
        args: {nodeFit: true}
      - name: RemoveDuplicates
      - name: PodLifeTime
        args:
          maxPodLifeTimeSeconds: 60
    plugins:
      balance: {enabled: [RemoveDuplicates]}
      deschedule: {enabled: [PodLifeTime]}
"""
POLICY = f"apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\n{BODY}"
VALUES = f"deschedulerPolicy:\n{textwrap.indent(BODY, '  ')}"


def inside(head, text, depth):
    return head + textwrap.indent(text, "  " * depth)


WRAPPED = [
    POLICY,
    inside("kind: Secret\n---\nkind: ConfigMap\ndata:\n  policy.yaml: |\n", POLICY, 2),
    VALUES,
    inside("descheduler:\n  kind: Deployment\n", VALUES, 1),
    inside("kind: HelmRelease\nspec:\n  values:\n", VALUES, 2),
    inside("kind: Application\nspec:\n  source:\n    helm:\n      values: |\n", VALUES, 4),
]


def convert(text, **options):
    return read_pipelines(read_documents(text, "f"), **options)


@pytest.mark.parametrize("text", WRAPPED)
def test_finds_the_policy_in_its_wrapping(text):
    [spec] = convert(text).pipelines

    assert [step.name for step in spec.detectors] == ["PodLifeTime", "RemoveDuplicates"]
    assert (spec.limits.per_host, spec.protections) == (2, {"nodeFit": True})
    assert parse_pipeline(spec.as_document()) == spec


@pytest.mark.parametrize("text", WRAPPED)
def test_a_misplaced_arg_is_pointed_at_by_line(text):
    text = text.replace("maxPodLifeTimeSeconds", "minReplicas")
    line = text[: text.index("minReplicas")].count("\n") + 1

    with pytest.raises(
        InputError, match=f"line {line}: .*minReplicas: .*belongs in the args of DefaultEvictor"
    ):
        convert(text)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "balance: {enabled: [RemoveDuplicates]}",
            "balance: {enabled: [RemoveFailedPods]}",
            "line 14: .* belongs under deschedule",
        ),
        ("[PodLifeTime]", "[PodLifetime]", r"PodLifetime \(line 15: .*did you mean PodLifeTime"),
        ("v1alpha2", "v2", "unknown version"),
        (
            "nodeFit: true",
            "ignorePvcPods: true, podProtections: {extraEnabled: [PodsWithPVC]}",
            "cannot be mixed",
        ),
        ("profiles", "profile", "enables no strategy.*did you mean profiles"),
        ("maxNo", "nodeSelector: a b\nmaxNo", "not a selector"),
    ],
)
def test_refuses(old, new, message):
    with pytest.raises(InputError, match=message):
        convert(POLICY.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        (
            "[RemoveDuplicates]",
            "[]",
            "line 9: profiles[0].pluginConfig[1]: RemoveDuplicates is configured but not enabled",
        ),
        ("maxNo", "ignorePvcPods: true\nmaxNo", "line 3: ignorePvcPods: the descheduler silently ignores"),
        ("nodeFit", "evictSystemCriticalPods", "protection of system-critical pods"),
    ],
)
def test_warns(old, new, warning):
    [note] = convert(POLICY.replace(old, new)).notes

    assert warning in note


def test_each_profile_keeps_its_own_protections():
    second = (
        BODY.partition("profiles:\n")[2].replace("main", "other").replace("nodeFit: true", "minReplicas: 3")
    )

    [spec] = convert(POLICY + second).pipelines

    assert [(step.label, step.protections) for step in spec.detectors] == [
        ("PodLifeTime", {"nodeFit": True}),
        ("PodLifeTime/other", {"minReplicas": 3}),
        ("RemoveDuplicates", {"nodeFit": True}),
        ("RemoveDuplicates/other", {"minReplicas": 3}),
    ]


def test_converts_v1alpha1():
    text = """
    apiVersion: descheduler/v1alpha1
    kind: DeschedulerPolicy
    evictLocalStoragePods: true
    strategies:
      RemoveDuplicates: {enabled: false}
      HighNodeUtilization:
        enabled: true
        params:
          thresholdPriority: 100
          namespaces: {exclude: [db]}
          nodeResourceUtilizationThresholds: {thresholds: {cpu: 20}}
    """

    [spec] = convert(text).pipelines

    assert spec.protections == {"evictLocalStoragePods": True, "priorityThreshold": {"value": 100}}
    assert [step.params for step in spec.detectors] == [
        {"thresholds": {"cpu": 20}, "evictableNamespaces": {"exclude": ["db"]}}
    ]
