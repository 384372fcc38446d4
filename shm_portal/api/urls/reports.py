from django.urls import path

from shm_portal.api import reports

urlpatterns = [
    path(
        "assessments/<uuid:assessment_id>/report/",
        reports.AssessmentReport.as_view(),
        name="assessment-report",
    ),
    path(
        "earthquakes/<uuid:earthquake_id>/report/",
        reports.EarthquakeReport.as_view(),
        name="earthquake-report",
    ),
    path(
        "earthquakes/<uuid:earthquake_id>/export/<slug:form>/",
        reports.EarthquakeList.as_view(),
        name="earthquake-list",
    ),
    path("priorities/export/<slug:form>/", reports.PortfolioList.as_view(), name="portfolio-list"),
    path("records/export/<slug:form>/", reports.RecordList.as_view(), name="records-list"),
]
