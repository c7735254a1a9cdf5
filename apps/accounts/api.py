import django_filters
from rest_framework import mixins, serializers
from rest_framework.viewsets import GenericViewSet

from apps.accounts.models import AuditEntry, Role


class AuditFilter(django_filters.FilterSet):  # type: ignore[misc]
    target = django_filters.CharFilter(lookup_expr="icontains", label="Target")

    class Meta:
        model = AuditEntry
        fields = ("actor", "action", "target")


class AuditSerializer(serializers.ModelSerializer[AuditEntry]):
    class Meta:
        model = AuditEntry
        fields = ("id", "at", "actor", "action", "target", "detail", "address")


class AuditViewSet(mixins.ListModelMixin, GenericViewSet[AuditEntry]):
    """Who changed, approved or connected what, the latest first."""

    queryset = AuditEntry.objects.all()
    serializer_class, filterset_class = AuditSerializer, AuditFilter
    reader = Role.ADMIN
