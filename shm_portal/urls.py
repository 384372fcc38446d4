from django.urls import include, path

from shm_portal.health import health

urlpatterns = [
    path("healthz", health),
    path("api/v1/", include("shm_portal.api.urls")),
    path("", include("shm_portal.pages.urls")),
]
