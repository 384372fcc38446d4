from django.urls import include, path

from shm_portal.pages.views import assessments

of_assessment = [
    path("", assessments.detail, name="assessment"),
    path("description.toml", assessments.as_toml, name="assessment-toml"),
    path("timeline.json", assessments.figure, name="timeline"),
]
urlpatterns = [
    path("assessments/<uuid:assessment_id>/", include(of_assessment)),
]
