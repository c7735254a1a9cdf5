from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from apps.pipelines import services
from restow.runtime.writing import as_yaml


def pipeline_list(request: HttpRequest) -> HttpResponse:
    check = services.readiness_checker()
    pipelines = [(revision, check(revision.spec)) for revision in services.all_current()]
    return render(request, "pipelines/list.html", {"pipelines": pipelines})


def pipeline_detail(request: HttpRequest, name: str) -> HttpResponse:
    revision = services.current(name)
    readiness = services.readiness_checker()(revision.spec)
    context = {"revision": revision, "readiness": readiness, "yaml": as_yaml([revision.spec.as_document()])}
    return render(request, "pipelines/detail.html", context)
