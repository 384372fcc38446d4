from django.urls import include, path

urlpatterns = [
    path("", include("shm_portal.pages.urls")),
]
