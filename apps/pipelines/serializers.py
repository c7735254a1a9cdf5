from collections.abc import Callable
from functools import cached_property
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.pipelines.models import Revision
from apps.pipelines.services import readiness_checker
from restow.framework import PipelineSpec
from restow.runtime.readiness import Readiness

# Keys that replies add to a pipeline. They are passed over in a request, so that a reply can be sent back.
ADDED_KEYS = ("revision", "author", "saved", "status")


class Condition(serializers.Serializer[Any]):
    type = serializers.CharField()
    status = serializers.CharField(help_text="True or False")
    reason = serializers.CharField()
    message = serializers.CharField(allow_blank=True)


class StepStatus(serializers.Serializer[Any]):
    name = serializers.CharField()
    kind = serializers.CharField()
    ready = serializers.BooleanField()
    message = serializers.CharField()


class Status(serializers.Serializer[Any]):
    conditions = Condition(many=True)
    steps = StepStatus(many=True)


class RevisionSerializer(serializers.Serializer[Revision]):
    """A pipeline's own keys, as in its file, and these."""

    name = serializers.CharField()
    domain = serializers.CharField(source="spec.domain")
    revision = serializers.IntegerField(source="number")
    author = serializers.CharField()
    saved = serializers.DateTimeField(source="created")

    def to_representation(self, instance: Revision) -> dict[str, Any]:
        spec: PipelineSpec = instance.spec
        return spec.as_document(in_full=True) | super().to_representation(instance)


class PipelineSerializer(RevisionSerializer):
    status = serializers.SerializerMethodField()

    @extend_schema_field(Status)
    def get_status(self, revision: Revision) -> dict[str, Any]:
        return self._check(revision.spec).status()

    @cached_property
    def _check(self) -> Callable[[PipelineSpec], Readiness]:
        return readiness_checker()


class Imported(serializers.Serializer[Any]):
    results = PipelineSerializer(many=True)
    notes = serializers.ListField(child=serializers.CharField())


class StepSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    kinds = serializers.ListField(child=serializers.CharField())
    domain = serializers.CharField(allow_null=True, help_text="Null if it serves every domain.")
    description = serializers.CharField(allow_blank=True)
    schema = serializers.DictField(help_text="The JSON Schema of its params.")
