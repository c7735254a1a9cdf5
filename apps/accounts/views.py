from typing import Any

from django.contrib import messages
from django.contrib.auth.views import PasswordChangeView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.accounts import audit
from apps.accounts.api import AuditFilter
from apps.accounts.forms import TokenForm, UserForm
from apps.accounts.models import Role, Token, User
from apps.accounts.roles import needs
from apps.accounts.services import create_token, revoke
from apps.site.errors import ConflictError
from apps.site.paging import older_page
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
    user = form.save()
    facts = [
        f"role {user.role}",
        *["may not log in"] * (not user.is_active),
        *["new password"] * bool(form.cleaned_data["secret"]),
    ]
    audit.record("saved", f"user {user}", ", ".join(facts))
    messages.success(request, f"Saved {user}.")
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
    revoke(token := get_object_or_404(Token, pk=pk))
    messages.success(request, f"Revoked {token.name}.")
    return redirect("access")


@needs(Role.ADMIN)
def audit_log(request: HttpRequest) -> HttpResponse:
    search = AuditFilter(request.GET)
    return render(
        request, "accounts/audit.html", {"form": search.form, "page": older_page(request, search.qs)}
    )


class PasswordChange(PasswordChangeView):
    template_name, success_url = "accounts/password.html", "/"

    def form_valid(self, form: Any) -> HttpResponse:
        audit.record("saved", f"user {self.request.user}", "new password")
        return super().form_valid(form)


def _page(request: HttpRequest, **context: Any) -> HttpResponse:
    lists = {"users": User.objects.order_by("username"), "tokens": Token.objects.all(), "roles": Role.values}
    return render(request, "accounts/access.html", lists | context)
