import json
from typing import Any

from rest_framework import serializers

from apps.clusters.knowledge import load_table
from apps.clusters.models import Cluster, KnowledgeTable
from apps.site.queries import StrictKeys
from restow.framework.spec import NAME_PATTERN

MAX_QUERIES = 20
NAME_RULE = "must be up to 100 letters, digits, dots, dashes and underscores"


def texts(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.CharField(), **options)


class ClusterSerializer(StrictKeys):
    name = serializers.RegexField(NAME_PATTERN, error_messages={"invalid": NAME_RULE})
    domain = serializers.CharField(default="kubernetes")
    schedulers = texts(required=False, help_text="The pipeline that stands for each schedulerName.")
    version = serializers.IntegerField(read_only=True)
    hosts = serializers.IntegerField(source="summary.hosts", read_only=True)
    workloads = serializers.IntegerField(source="summary.workloads", read_only=True)
    pending = serializers.IntegerField(source="summary.pending", read_only=True)
    queued = serializers.IntegerField(
        source="summary.queued", read_only=True, help_text="Awaiting admission."
    )
    use = serializers.DictField(
        child=serializers.FloatField(), source="summary.use", read_only=True, help_text="Percent requested."
    )
    live = serializers.BooleanField(read_only=True, help_text="If so, `live/` below has the connection.")
    created = serializers.DateTimeField(read_only=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        cluster: Cluster | None = self.instance
        for key in ("name", "domain"):
            if cluster and self.initial_data.get(key, getattr(cluster, key)) != getattr(cluster, key):
                raise serializers.ValidationError({key: "cannot be changed"})
        if not all(name.isprintable() for name in attrs.get("schedulers", ())):
            raise serializers.ValidationError({"schedulers": "a name holds a control character"})
        return attrs


class HostSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    labels = texts()
    allocatable = texts()
    requested = texts()


class WorkloadSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    host = serializers.CharField(allow_null=True)
    priority = serializers.IntegerField()
    scheduler = serializers.CharField()
    requests = texts()


class KnowledgeSummary(serializers.Serializer[KnowledgeTable]):
    name = serializers.CharField()
    version = serializers.IntegerField(source="pk")
    row_count = serializers.IntegerField()
    columns = serializers.SerializerMethodField()
    max_age_seconds = serializers.FloatField()
    measured_at = serializers.DateTimeField()
    expires_at = serializers.DateTimeField()
    expired = serializers.BooleanField()

    def get_columns(self, table: KnowledgeTable) -> list[str]:
        return json.loads(table.columns)  # type: ignore[no-any-return]


class KnowledgeSerializer(KnowledgeSummary):
    rows = serializers.SerializerMethodField()

    def get_rows(self, table: KnowledgeTable) -> list[dict[str, Any]]:
        return loaded.rows if (loaded := load_table(table)) else []


class KnowledgeBody(serializers.Serializer[Any]):
    rows = serializers.ListField(child=serializers.DictField(), help_text="Each names a host or a workload.")
    max_age_seconds = serializers.FloatField(default=600)
    measured_at = serializers.DateTimeField(required=False, help_text="By default, now.")


class SourceSerializer(StrictKeys):
    url = serializers.RegexField(
        r"^https?://[^\s/@?#]+(/[^\s?#]*)?$",
        max_length=500,
        error_messages={"invalid": "must be Prometheus's address, with no user or password"},
    )
    queries = texts(allow_empty=False, help_text="An instant query for each column.")
    host_label = serializers.CharField(default="node", max_length=100, help_text="A port is cut off.")
    workload_labels = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text="For a table of workloads: labels to join with slashes, such as namespace and pod.",
    )
    cluster = serializers.CharField(
        default="", allow_blank=True, max_length=100, help_text="The one that it serves."
    )
    every_seconds = serializers.IntegerField(default=60, min_value=2, max_value=86_400)
    max_age_seconds = serializers.IntegerField(default=600, min_value=1, max_value=10**9)
    tried = serializers.DateTimeField(read_only=True, allow_null=True)
    error = serializers.CharField(read_only=True, help_text="Why the last try failed, if it did.")

    def validate_queries(self, queries: dict[str, str]) -> dict[str, str]:
        if len(queries) > MAX_QUERIES or {"host", "workload", "cluster", ""} & queries.keys():
            raise serializers.ValidationError(
                f"takes up to {MAX_QUERIES} columns, none named host, workload or cluster"
            )
        return queries

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if attrs["max_age_seconds"] <= attrs["every_seconds"]:
            raise serializers.ValidationError({"max_age_seconds": "must be more than every_seconds"})
        return attrs
