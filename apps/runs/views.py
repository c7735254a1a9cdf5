from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from apps.accounts.models import Role
from apps.accounts.roles import needs
from apps.runs import services
from apps.runs.models import QUESTIONS, Kind, Run, RunState
from apps.site.paging import older_page

SHOWN_DECISIONS = 50


def run_list(request: HttpRequest) -> HttpResponse:
    return render(
        request, "runs/list.html", {"page": older_page(request, Run.objects.select_related("cluster"))}
    )


def run_detail(request: HttpRequest, pk: int) -> HttpResponse:
    run = get_object_or_404(Run.objects.select_related("cluster"), pk=pk)
    if run.kind in (Kind.DESCHEDULING, *QUESTIONS) and run.state == RunState.SUCCEEDED:
        result = reverse("answer" if run.kind in (Kind.COMPARE, Kind.CAPACITY) else "plan", args=[pk])
        return HttpResponseClientRedirect(result) if request.headers.get("HX-Request") else redirect(result)
    decisions = run.decisions.order_by("id")[:SHOWN_DECISIONS]
    return render(request, "runs/detail.html", {"run": run, "decisions": decisions})


@require_POST
@needs(Role.OPERATOR)
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    services.cancel(get_object_or_404(Run, pk=pk))
    return redirect("run", pk)
