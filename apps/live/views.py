from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from apps.accounts.models import Role
from apps.accounts.roles import needs
from apps.live import services
from apps.live.serializers import BRAKES, LinkSerializer
from restow.framework import InputError

_TYPED = ("scheduler", *BRAKES)


@needs(Role.ADMIN)
def settings(request: HttpRequest, name: str) -> HttpResponse:
    link, errors = services.find_link(name), {}
    values = dict(LinkSerializer(link).data)
    if request.method == "POST":
        values = {key: request.POST.get(key, "") for key in _TYPED}
        values["windows"] = [each for each in values["windows"].split(",") if each.strip()]
        values["allow_evictions"] = "allow_evictions" in request.POST
        try:
            services.configure(link, values)
        except InputError as error:
            errors = dict(error.problems)
        else:
            messages.success(request, f"Saved what Restow may do on {name}.")
            return redirect("cluster", name)
    values["windows"] = ", ".join(each.strip() for each in values["windows"])
    fields = [
        {
            "name": key,
            "label": field.label,
            "help": field.help_text,
            "value": values[key],
            "error": errors.get(key),
        }
        for key, field in ((key, LinkSerializer().fields[key]) for key in _TYPED)
    ]
    context = {
        "link": link,
        "scheduler": fields[:1],
        "brakes": fields[1:],
        "allowed": values["allow_evictions"],
    }
    return render(request, "live/settings.html", context)


@require_POST
@needs(Role.OPERATOR)
def switch(request: HttpRequest, name: str) -> HttpResponse:
    if "resume" in request.POST:
        services.resume(services.find_link(name))
    else:
        services.pause(services.find_link(name), str(request.user))
    return redirect("cluster", name)


def status(request: HttpRequest, name: str) -> HttpResponse:
    return render(request, "live/status.html", {"link": services.find_link(name)})
