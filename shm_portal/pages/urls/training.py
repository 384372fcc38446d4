from django.urls import path

from shm_portal.pages.views import training

urlpatterns = [
    path("structures/<slug:slug>/models/", training.models, name="models"),
    path("structures/<slug:slug>/models/train/", training.start, name="training-start"),
    path("trainings/<uuid:run_id>/", training.run, name="training"),
    path("trainings/<uuid:run_id>/cancel/", training.cancel, name="training-cancel"),
    path("models/<uuid:version_id>/", training.version, name="model-version"),
    path("models/<uuid:version_id>/promote/", training.promote, name="model-promote"),
    path("models/<uuid:version_id>/roll-back/", training.roll_back, name="model-roll-back"),
]
