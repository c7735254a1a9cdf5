from django.urls import path

from apps.placement import views

urlpatterns = [
    path("clusters/<name>/place/", views.start, name="start-placement"),
    path("decisions/", views.decision_list, name="decisions"),
    path("decisions/<int:pk>/", views.decision_detail, name="decision"),
    path("decisions/<int:pk>/why-not/", views.why_not, name="why-not"),
    path("decisions/<int:pk>/replay/", views.replay_under, name="replay"),
]
