from typing import Any

from rest_framework import serializers

from apps.placement.models import Decision, Outcome, Source
from apps.placement.records import rejected_hosts

_REPORTED = (
    *("message", "hosts", "feasible", "requests", "rejections"),
    *("left_out", "unmodelled", "nearest", "suggestion", "knowledge"),
)


def describe(decision: Decision, *, in_full: bool = False) -> dict[str, Any]:
    """A decision in the shape of `DecisionSchema`. A serializer would take longer than the deciding."""
    report, revision = decision.report, decision.revision
    return {
        "id": decision.pk,
        "workload": decision.workload,
        "host": decision.host or None,
        "outcome": decision.outcome,
        "source": decision.source,
        **{key: report[key] for key in _REPORTED},
        "ranking": report["ranking"][: None if in_full else 3],
        "notes": report["notes"] + report.get("input_notes", []),
        "cluster": decision.cluster.name,
        "cluster_version": decision.cluster_version,
        "pipeline": revision and revision.name,
        "revision": revision and revision.number,
        "run": decision.run_id,
        "dry_run": decision.dry_run,
        "created": decision.created,
        **({"rejected": rejected_hosts(decision)} if in_full else {}),
    }


class Ranked(serializers.Serializer[Any]):
    host = serializers.CharField()
    total = serializers.FloatField()
    scores = serializers.DictField(child=serializers.FloatField(), help_text="Weighted, by step.")
    raw = serializers.DictField(child=serializers.FloatField(), help_text="Before normalising and weighting.")


class Failure(serializers.Serializer[Any]):
    step = serializers.CharField()
    reason = serializers.CharField()


class Rejected(Failure):
    host = serializers.CharField()


class NearMiss(serializers.Serializer[Any]):
    host = serializers.CharField()
    failures = Failure(many=True)


class Suggestion(serializers.Serializer[Any]):
    change = serializers.CharField()
    host = serializers.CharField()


class DecisionSchema(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    workload = serializers.CharField()
    host = serializers.CharField(allow_null=True)
    outcome = serializers.ChoiceField(Outcome.values)
    source = serializers.ChoiceField(  # type: ignore[assignment]
        Source.values, help_text="Of a reconstruction, only `host` and `outcome` are the real scheduler's."
    )
    message = serializers.CharField(allow_null=True)
    hosts = serializers.IntegerField(help_text="How many were judged.")
    feasible = serializers.IntegerField()
    requests = serializers.DictField(child=serializers.CharField())
    ranking = Ranked(many=True, help_text="The best three; of a single decision, the best ten.")
    rejections = serializers.DictField(child=serializers.IntegerField())
    rejected = Rejected(many=True, required=False, help_text="Only of a single decision.")
    left_out = serializers.DictField(child=serializers.CharField())
    unmodelled = serializers.ListField(child=serializers.CharField())
    notes = serializers.ListField(child=serializers.CharField())
    nearest = NearMiss(many=True)
    suggestion = Suggestion(allow_null=True)
    knowledge = serializers.DictField(child=serializers.IntegerField(), help_text="Versions, by table.")
    cluster = serializers.CharField()
    cluster_version = serializers.IntegerField()
    pipeline = serializers.CharField(allow_null=True)
    revision = serializers.IntegerField(allow_null=True)
    run = serializers.IntegerField(allow_null=True)
    dry_run = serializers.BooleanField()
    created = serializers.DateTimeField()
