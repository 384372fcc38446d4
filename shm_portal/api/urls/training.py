from django.urls import include, path

from shm_portal.api import registry, training

of_structure = [
    path("training-data/", training.StructureTrainingData.as_view(), name="training-data"),
    path("trainings/", training.Runs.as_view(), name="trainings"),
    path("models/", registry.Models.as_view(), name="models"),
]
of_model = [
    path("", registry.OneModel.as_view(), name="model"),
    path("weights/", registry.Weights.as_view(), name="model-weights"),
    path("promote/", registry.Promote.as_view(), name="model-promote"),
    path("roll-back/", registry.RollBack.as_view(), name="model-roll-back"),
]
urlpatterns = [
    path("structures/<slug:slug>/", include(of_structure)),
    path("trainings/<uuid:run_id>/", training.OneRun.as_view(), name="training"),
    path("trainings/<uuid:run_id>/cancel/", training.CancelRun.as_view(), name="training-cancel"),
    path("models/<uuid:version_id>/", include(of_model)),
]
