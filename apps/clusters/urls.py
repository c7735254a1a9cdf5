from django.urls import path

from apps.clusters import views

urlpatterns = [
    path("clusters/", views.cluster_list, name="clusters"),
    path("clusters/<name>/", views.cluster_detail, name="cluster"),
    path("upload/", views.upload, name="upload"),
]
