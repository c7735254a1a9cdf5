from collections import defaultdict

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from apps.accounts.models import Role
from apps.accounts.roles import needs
from apps.clusters import services
from apps.clusters.forms import UploadForm
from apps.clusters.models import Cluster
from apps.clusters.services import find_cluster
from apps.pipelines.services import all_current
from apps.runs.models import Run
from apps.site.bodies import uploaded
from apps.site.problems import status_of
from restow.framework import RestowError
from restow.runtime.clusters import OmittedError, guess_domain
from restow.runtime.files import Reader


def cluster_list(request: HttpRequest) -> HttpResponse:
    return render(request, "clusters/list.html", {"clusters": Cluster.objects.all()})


def cluster_detail(request: HttpRequest, name: str) -> HttpResponse:
    cluster = find_cluster(name)
    pipelines = defaultdict(list)
    for revision in all_current():
        if revision.spec.domain == cluster.domain:
            pipelines[revision.spec.purpose].append(revision.name)
    context = {"cluster": cluster, "pipelines": dict(pipelines), "runs": cluster.runs.all()[:10]}
    return render(request, "clusters/detail.html", context)


@needs(Role.OPERATOR)
def upload(request: HttpRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, initial=request.GET.dict())
    context, status = {"form": form, "clusters": Cluster.objects.all()}, 400 if form.errors else 200
    if form.is_valid():
        try:
            return redirect("run", _start_import(request, **form.cleaned_data).pk)
        except RestowError as error:
            context |= {"error": error, "omitted": isinstance(error, OmittedError)}
            status = status_of(error)
    return render(request, "clusters/upload.html", context, status=status)


def _start_import(request: HttpRequest, name: str, replace: bool | None) -> Run:
    reader = Reader()
    documents = uploaded(request, reader)
    if cluster := Cluster.objects.filter(name=name).first():
        return services.start_import(cluster, documents, reader.notes, replace, str(request.user))
    with transaction.atomic():  # a bad file must not leave an empty cluster behind
        cluster = services.create_cluster(name, guess_domain(documents).name)
        return services.start_import(cluster, documents, reader.notes, replace, str(request.user))
