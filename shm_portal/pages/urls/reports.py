from django.urls import path

from shm_portal.pages.views import reports

urlpatterns = [
    path(
        "assessments/<uuid:assessment_id>/report.pdf", reports.assessment, name="assessment-report"
    ),
    path(
        "earthquakes/<uuid:earthquake_id>/report.pdf", reports.earthquake, name="earthquake-report"
    ),
    path(
        "earthquakes/<uuid:earthquake_id>/list.<slug:form>",
        reports.earthquake_list,
        name="earthquake-list",
    ),
    path("portfolio/list.<slug:form>", reports.portfolio_list, name="portfolio-list"),
    path("records/list.<slug:form>", reports.records_list, name="records-list"),
]
