from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts.forms import TokenForm, UserForm
from apps.accounts.models import Role, Token, User
from apps.accounts.roles import needs
from apps.accounts.services import create_token
from apps.site.errors import ConflictError
from restow.framework import InputError


@needs(Role.ADMIN)
def access(request: HttpRequest) -> HttpResponse:
    return _page(request)


@require_POST
@needs(Role.ADMIN)
def save_user(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    if pk == request.user.pk:
        raise ConflictError("Another admin must change your own account, so that there is always one.")
    form = UserForm(request.POST, instance=get_object_or_404(User, pk=pk) if pk else None)
    if not form.is_valid():
        return _page(request, user_errors=form.errors, new_user=None if pk else request.POST)
    messages.success(request, f"Saved {form.save()}.")
    return redirect("access")


@require_POST
@never_cache
@needs(Role.ADMIN)
def new_token(request: HttpRequest) -> HttpResponse:
    """The secret is in this one reply, and nowhere else."""
    if (form := TokenForm(request.POST)).is_valid():
        try:
            return _page(request, secret=create_token(**form.cleaned_data))
        except InputError as error:
            form.add_error(None, str(error))
    return _page(request, token_errors=form.errors, new_token=request.POST)


@require_POST
@needs(Role.ADMIN)
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    (token := get_object_or_404(Token, pk=pk)).delete()
    messages.success(request, f"Revoked {token.name}.")
    return redirect("access")


def _page(request: HttpRequest, **context: Any) -> HttpResponse:
    lists = {"users": User.objects.order_by("username"), "tokens": Token.objects.all(), "roles": Role.values}
    return render(request, "accounts/access.html", lists | context)
