"""Whatever a reader is given, it gives a sound result or a message."""

import copy
from contextlib import suppress
from fractions import Fraction
from math import ceil

from hypothesis import given, settings
from hypothesis import strategies as st

from restow.domains.kubernetes.quantity import thousandths
from restow.domains.kubernetes.selectors import matches, parse_selector
from restow.framework import InputError
from restow.runtime.ready import ready_pipeline
from restow.runtime.registry import find_domain
from restow.runtime.specs import export_pipelines, parse_pipeline, read_pipelines
from tests.support.builders import documents

FACTORS = {
    "n": Fraction(1, 10**9),
    "m": Fraction(1, 1000),
    "": 1,
    "k": 1000,
    "G": 10**9,
    "Ki": 2**10,
    "Gi": 2**30,
    "e3": 1000,
    "E-2": Fraction(1, 100),
}
WORDS = st.sampled_from(["a", "b", "in", "notin", "x.y-z", "1"])
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5)
    | st.sampled_from(["*", "cpu", "NodeResourcesFit"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "enabled", "args", "weight", "cpu"]), inner, max_size=2)
    ),
    max_leaves=4,
)
PACK = ready_pipeline("pack", find_domain("kubernetes"))
LOW = {"thresholds": {"cpu": 20}, "targetThresholds": {"cpu": 60}}
CONFIGS = [
    PACK.as_document(),
    export_pipelines([PACK]),
    {
        "apiVersion": "descheduler/v1alpha2",
        "kind": "DeschedulerPolicy",
        "maxNoOfPodsToEvictPerNode": 3,
        "nodeSelector": "pool=a",
        "profiles": [
            {
                "name": "p",
                "pluginConfig": [
                    {
                        "name": "DefaultEvictor",
                        "args": {"minPodAge": "5m", "priorityThreshold": {"value": 5}},
                    },
                    {"name": "LowNodeUtilization", "args": LOW},
                    {
                        "name": "PodLifeTime",
                        "args": {"maxPodLifeTimeSeconds": 60, "namespaces": {"include": ["a"]}},
                    },
                ],
                "plugins": {
                    "balance": {"enabled": ["LowNodeUtilization"]},
                    "deschedule": {"enabled": ["PodLifeTime"]},
                },
            }
        ],
    },
    {
        "apiVersion": "descheduler/v1alpha1",
        "kind": "DeschedulerPolicy",
        "strategies": {
            "LowNodeUtilization": {"enabled": True, "params": {"nodeResourceUtilizationThresholds": LOW}}
        },
    },
    {
        "apiVersion": "cortex.cloud/v1alpha1",
        "kind": "Pipeline",
        "metadata": {"name": "vms"},
        "spec": {
            "schedulingDomain": "nova",
            "type": "filter-weigher",
            "filters": [{"name": "filter_correct_az"}],
            "weighers": [
                {
                    "name": "kvm_binpack",
                    "multiplier": 2,
                    "params": [{"key": "resourceWeights", "floatMapValue": {"memory": 1}}],
                }
            ],
        },
    },
]


@given(st.integers(0, 10**6), st.integers(0, 9999), st.sampled_from(list(FACTORS)))
def test_a_quantity_is_its_exact_value_rounded_up(whole, decimals, suffix):
    exact = (whole + Fraction(decimals, 10_000)) * FACTORS[suffix]

    assert thousandths(f"{whole}.{decimals:04}{suffix}") == ceil(1000 * exact)


@given(st.text("0123456789.+-eEimkKMG \N{FULLWIDTH DIGIT ONE}_", max_size=12) | st.floats() | st.integers())
def test_anything_else_is_a_quantity_or_a_value_error(quantity):
    with suppress(ValueError):
        assert 0 <= thousandths(quantity) <= 1000 * 2**63


@given(
    st.lists(
        st.tuples(
            WORDS,
            st.sampled_from(["=", "==", "!=", "in", "notin", "", "!"]),
            st.lists(WORDS, min_size=1, max_size=3),
        )
    ),
    st.dictionaries(WORDS, WORDS),
    st.sampled_from(["", " "]),
)
def test_a_written_selector_selects_what_its_clauses_say(clauses, labels, gap):
    texts, holds = [], True
    for key, operator, values in clauses:
        if "in" in operator:
            texts.append(f"{key} {operator}{gap}({f',{gap}'.join(values)})")
            holds &= (labels.get(key) in values) == (operator == "in")
        elif "=" in operator:
            texts.append(gap.join((key, operator, values[0])))
            holds &= (labels.get(key) == values[0]) == (operator != "!=")
        else:
            texts.append(operator + key)
            holds &= (key in labels) == (not operator)

    assert matches(parse_selector(f",{gap}".join(texts)), labels) == holds


@given(st.text("ab1=!<>(), in", max_size=15))
def test_any_other_text_is_a_selector_or_a_value_error(text):
    with suppress(ValueError):
        assert all(each.key for each in parse_selector(text))


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from places(data[key])


@settings(max_examples=1000)
@given(st.sampled_from(CONFIGS), st.data())
def test_a_config_with_any_value_anywhere_gives_valid_pipelines_or_an_input_error(config, data):
    assert read_pipelines(documents(config)).pipelines
    holder, key = data.draw(st.sampled_from(list(places(config := copy.deepcopy(config)))))
    holder[key] = data.draw(VALUES)

    try:
        specs = read_pipelines(documents(config)).pipelines
    except InputError:
        return
    assert [parse_pipeline(spec.as_document()).as_document() for spec in specs] == [
        spec.as_document() for spec in specs
    ]
