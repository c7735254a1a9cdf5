from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from apps.accounts.models import Role
from apps.live import services
from apps.live.serializers import LinkSerializer


@extend_schema(request=LinkSerializer, responses=LinkSerializer)
class LinkView(APIView):
    """How fresh a live cluster is, what Restow may do there, and the brakes on evictions."""

    writer = Role.ADMIN

    def get(self, request: Request, name: str) -> Response:
        return Response(LinkSerializer(services.find_link(name)).data)

    def patch(self, request: Request, name: str) -> Response:
        return Response(LinkSerializer(services.configure(services.find_link(name), dict(request.data))).data)


@extend_schema(request=None, responses=LinkSerializer)
class PauseView(APIView):
    """Start no further eviction on this cluster. Approved ones wait."""

    def post(self, request: Request, name: str) -> Response:
        return Response(LinkSerializer(services.pause(services.find_link(name), str(request.user))).data)


@extend_schema(request=None, responses=LinkSerializer)
class ResumeView(APIView):
    """End a pause or a halt."""

    def post(self, request: Request, name: str) -> Response:
        return Response(LinkSerializer(services.resume(services.find_link(name))).data)
