from rest_framework import serializers

from apps.runs.models import Kind, Run
from apps.site.queries import StrictKeys


class RunSerializer(serializers.ModelSerializer[Run]):
    cluster = serializers.CharField(source="cluster.name")
    progress = serializers.SerializerMethodField()
    result = serializers.DictField()
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Run
        fields = (
            *("id", "kind", "state", "cluster", "pipeline", "dry_run", "author", "attempt"),
            *("progress", "result", "notes", "error", "created", "started", "finished"),
        )

    def get_progress(self, run: Run) -> dict[str, int]:
        return {"done": run.done, "total": run.total}


class RunRequest(StrictKeys):
    kind = serializers.RegexField(f"^({Kind.PLACEMENT})$", error_messages={"invalid": "must be placement"})
    cluster = serializers.CharField()
    pipeline = serializers.CharField(
        default="",
        allow_blank=True,
        allow_null=True,
        help_text="By default the cluster's `schedulers` choose.",
    )
    dry_run = serializers.BooleanField(default=False, help_text="Store the decisions, but change nothing.")
