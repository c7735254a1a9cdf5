from django.urls import path

from apps.placement import views

urlpatterns = [
    path("clusters/<name>/place/", views.start, name="start-placement"),
    path("decisions/", views.decision_list, name="decisions"),
    path("decisions/<int:pk>/", views.decision_detail, name="decision"),
]
