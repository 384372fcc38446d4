from django.urls import include, path

from shm_portal.pages.views import assessments, diagnostics, signals

of_assessment = [
    path("", assessments.detail, name="assessment"),
    path("diagnostics/", diagnostics.detail, name="diagnostics"),
    path("description.toml", assessments.as_toml, name="assessment-toml"),
    path("timeline.json", assessments.figure, name="timeline"),
]
of_signals = [
    path("", signals.detail, name="record-signals"),
    path("zoom.json", signals.figure, name="record-zoom"),
    path("export/", signals.download, name="record-export"),
]
urlpatterns = [
    path("records/<uuid:record_id>/signals/", include(of_signals)),
    path("assessments/<uuid:assessment_id>/", include(of_assessment)),
]
