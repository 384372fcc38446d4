from django.urls import path

from shm_portal.api import modes

_FOUND = "structures/<slug:slug>/identifications/"
urlpatterns = [
    path(_FOUND, modes.Identifications.as_view(), name="identifications"),
    path(
        f"{_FOUND}<int:identification_id>/",
        modes.OneIdentification.as_view(),
        name="identification",
    ),
    path("structures/<slug:slug>/tracks/", modes.Tracks.as_view(), name="tracks"),
]
