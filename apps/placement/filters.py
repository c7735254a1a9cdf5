import django_filters
from django.db.models import QuerySet

from apps.placement.models import Decision, Outcome
from apps.site.history import HistoryFilter


class DecisionFilter(HistoryFilter):
    host = django_filters.CharFilter(label="Host")
    step = django_filters.CharFilter(
        method="refused_by", label="Filter", help_text="One that refused some host."
    )
    outcome = django_filters.ChoiceFilter(choices=Outcome.choices, label="Outcome", empty_label="Any")

    def refused_by(self, decisions: QuerySet[Decision], name: str, step: str) -> QuerySet[Decision]:
        return decisions.filter(refused_by__contains=f"|{step}|")
