from django.urls import path

from apps.clusters import views

urlpatterns = [
    path("clusters/", views.cluster_list, name="clusters"),
    path("clusters/<name>/", views.cluster_detail, name="cluster"),
    path("clusters/<name>/host/", views.host_detail, name="host"),
    path("clusters/<name>/workload/", views.workload_story, name="workload"),
    path("clusters/<name>/delete/", views.delete, name="delete-cluster"),
    path("upload/", views.upload, name="upload"),
    path("knowledge/", views.knowledge_list, name="knowledge"),
    path("knowledge/<name>/", views.knowledge_detail, name="table"),
]
