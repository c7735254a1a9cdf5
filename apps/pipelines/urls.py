from django.urls import path

from apps.pipelines import views

urlpatterns = [
    path("pipelines/", views.pipeline_list, name="pipelines"),
    path("pipelines/<name>/", views.pipeline_detail, name="pipeline"),
]
