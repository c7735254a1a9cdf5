from django.urls import path

from apps.live import views

urlpatterns = [
    path("clusters/<name>/live/", views.settings, name="live-settings"),
    path("clusters/<name>/live/status/", views.status, name="live-status"),
    path("clusters/<name>/live/switch/", views.switch, name="live-switch"),
]
