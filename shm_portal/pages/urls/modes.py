from django.urls import path

from shm_portal.pages.views import modes

_MODES = "structures/<slug:slug>/monitoring/modes/"
urlpatterns = [
    path(_MODES, modes.tracks, name="modes"),
    path(f"{_MODES}<int:identification_id>/", modes.identification, name="mode-identification"),
]
