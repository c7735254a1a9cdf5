from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.models import Role
from apps.accounts.roles import needs
from apps.clusters.services import find_cluster
from apps.placement import presenting
from apps.placement.filters import DecisionFilter
from apps.placement.models import Decision
from apps.placement.services import start_placement
from apps.site.paging import older_page


@require_POST
@needs(Role.OPERATOR)
def start(request: HttpRequest, name: str) -> HttpResponse:
    cluster = find_cluster(name)
    run = start_placement(cluster, request.POST.get("pipeline"), "dry_run" in request.POST, str(request.user))
    return redirect("run", run.pk)


def decision_list(request: HttpRequest) -> HttpResponse:
    search = DecisionFilter(request.GET, Decision.objects.prefetch_related("cluster", "revision"))
    return render(
        request, "placement/list.html", {"page": older_page(request, search.qs), "form": search.form}
    )


def decision_detail(request: HttpRequest, pk: int) -> HttpResponse:
    decision = get_object_or_404(Decision.objects.select_related("cluster", "revision"), pk=pk)
    context = {
        "decision": decision,
        "report": decision.report,
        "sentence": presenting.sentence(decision),
        "funnel": presenting.funnel(decision),
        "chart": presenting.score_chart(decision),
        "scores": presenting.score_rows(decision),
    }
    return render(request, "placement/detail.html", context)
