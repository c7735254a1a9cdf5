from django.contrib.auth import views as auth
from django.urls import path

from apps.accounts import views

urlpatterns = [
    path("accounts/login/", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path(
        "accounts/password/",
        auth.PasswordChangeView.as_view(template_name="accounts/password.html", success_url="/"),
        name="password",
    ),
    path("access/", views.access, name="access"),
    path("access/users/", views.save_user, name="save-user"),
    path("access/users/<int:pk>/", views.save_user, name="save-user"),
    path("access/tokens/", views.new_token, name="new-token"),
    path("access/tokens/<int:pk>/revoke/", views.revoke_token, name="revoke-token"),
]
