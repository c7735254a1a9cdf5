from functools import partial

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import GenericViewSet

from apps.accounts.models import Role
from apps.clusters import knowledge, services, store
from apps.clusters.models import Cluster, KnowledgeSource, KnowledgeTable
from apps.clusters.serializers import (
    ClusterSerializer,
    HostSerializer,
    KnowledgeBody,
    KnowledgeSerializer,
    KnowledgeSummary,
    SourceSerializer,
    WorkloadSerializer,
)
from apps.clusters.services import find_cluster
from apps.runs.api import accepted
from apps.runs.serializers import RunSerializer
from apps.site.bodies import uploaded
from apps.site.errors import ConflictError
from apps.site.paging import page_by_name
from apps.site.queries import by_name, flag
from apps.site.schema import FILE_BODY
from restow.runtime.files import Reader


class ClusterViewSet(
    mixins.ListModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, GenericViewSet[Cluster]
):
    queryset = Cluster.objects.all()
    serializer_class = ClusterSerializer
    lookup_field, lookup_value_regex = "name", "[^/]+"

    @property
    def writer(self) -> Role:
        return Role.ADMIN if self.action == "destroy" else Role.OPERATOR

    def get_object(self) -> Cluster:
        return find_cluster(self.kwargs["name"])

    def create(self, request: Request) -> Response:
        body = ClusterSerializer(data=request.data)
        body.is_valid(raise_exception=True)
        return Response(ClusterSerializer(services.create_cluster(**body.validated_data)).data, 201)

    def partial_update(self, request: Request, name: str) -> Response:
        """Change `schedulers`."""
        cluster = self.get_object()
        body = ClusterSerializer(cluster, data=request.data, partial=True)
        body.is_valid(raise_exception=True)
        services.map_schedulers(cluster, body.validated_data.get("schedulers", cluster.schedulers))
        return Response(ClusterSerializer(cluster).data)

    update = partial_update

    def perform_destroy(self, instance: Cluster) -> None:
        services.delete_cluster(instance)

    @extend_schema(responses=HostSerializer(many=True))
    @action(detail=True)
    def hosts(self, request: Request, name: str) -> Response:
        with store.reading(self.get_object()) as state:
            return page_by_name(
                request, state.snapshot.names, partial(services.describe_host, state.snapshot)
            )

    @extend_schema(
        parameters=[OpenApiParameter("host"), OpenApiParameter("pending", bool)],
        responses=WorkloadSerializer(many=True),
    )
    @action(detail=True)
    def workloads(self, request: Request, name: str) -> Response:
        """Those that run or wait. Finished ones are not listed."""
        host, pending = request.query_params.get("host"), flag(request.query_params, "pending")
        with store.reading(self.get_object()) as state:
            names = sorted(
                each.name
                for each in state.snapshot.workloads.values()
                if host in (None, each.host) and pending in (None, each.host is None)
            )
            return page_by_name(request, names, partial(services.describe_workload, state.snapshot))

    @extend_schema(
        request=FILE_BODY,
        parameters=[OpenApiParameter("replace", bool, description="Whether to remove what a dump omits.")],
        responses={202: RunSerializer},
    )
    @action(detail=True, methods=["post"], url_path="import")
    def import_file(self, request: Request, name: str) -> Response:
        """Merge a dump or manifests into the cluster, on a worker."""
        cluster, reader = self.get_object(), Reader()
        replace = flag(request.query_params, "replace")
        documents = uploaded(request._request, reader)
        return accepted(services.start_import(cluster, documents, reader.notes, replace, str(request.user)))


class KnowledgeViewSet(mixins.ListModelMixin, GenericViewSet[KnowledgeTable]):
    queryset = knowledge.current_tables()
    serializer_class = KnowledgeSummary
    lookup_field, lookup_value_regex = "name", "[^/]+"

    @extend_schema(responses=KnowledgeSerializer)
    def retrieve(self, request: Request, name: str) -> Response:
        return Response(KnowledgeSerializer(by_name(knowledge.current_tables(), name)).data)

    @extend_schema(request=KnowledgeBody, responses=dict.fromkeys((200, 201), KnowledgeSummary))
    def update(self, request: Request, name: str) -> Response:
        """Replace the table. Pipelines that read it follow at once."""
        if KnowledgeSource.objects.filter(name=name).exists():
            raise ConflictError(f"{name} is pulled from Prometheus, which would overwrite this.")
        table, created = knowledge.put_table(name, dict(request.data))
        return Response(KnowledgeSummary(table).data, 201 if created else 200)

    def destroy(self, request: Request, name: str) -> Response:
        knowledge.delete_table(name)
        return Response(status=204)


class SourceView(APIView):
    """The Prometheus queries that fill a table. Only admins set them, since Restow then calls that address."""

    writer = Role.ADMIN

    @extend_schema(responses=SourceSerializer)
    def get(self, request: Request, name: str) -> Response:
        return Response(SourceSerializer(by_name(KnowledgeSource.objects.all(), name)).data)

    @extend_schema(request=SourceSerializer, responses=dict.fromkeys((200, 201), SourceSerializer))
    def put(self, request: Request, name: str) -> Response:
        source, created = services.set_source(name, dict(request.data))
        return Response(SourceSerializer(source).data, 201 if created else 200)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        services.delete_source(name)
        return Response(status=204)
