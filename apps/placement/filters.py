import django_filters
from django.db.models import QuerySet

from apps.placement.models import Decision, Outcome


class DecisionFilter(django_filters.FilterSet):  # type: ignore[misc]
    run = django_filters.NumberFilter(method="of_run", min_value=1, max_value=2**62, decimal_places=0)
    cluster = django_filters.CharFilter("cluster__name")
    pipeline = django_filters.CharFilter("revision__name")
    workload = django_filters.CharFilter()
    host = django_filters.CharFilter()
    step = django_filters.CharFilter(method="refused_by", help_text="A filter that refused some host.")
    outcome = django_filters.ChoiceFilter(choices=Outcome.choices)
    since = django_filters.IsoDateTimeFilter("created", "gte")
    until = django_filters.IsoDateTimeFilter("created", "lt")

    def of_run(self, decisions: QuerySet[Decision], name: str, run: int) -> QuerySet[Decision]:
        return decisions.filter(run=int(run)).order_by("id")  # in the order of placement

    def refused_by(self, decisions: QuerySet[Decision], name: str, step: str) -> QuerySet[Decision]:
        return decisions.filter(refused_by__contains=f"|{step}|")
