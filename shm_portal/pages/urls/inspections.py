from django.urls import include, path

from shm_portal.pages.views import history, inspection, inspections, repairs

of_inspection = [
    path("", inspection.inspection, name="inspection"),
    path("placard/", inspection.placard, name="inspection-placard"),
    path("reassign/", inspection.reassign, name="inspection-reassign"),
    path("cancel/", inspection.cancel, name="inspection-cancel"),
    path("void/", inspection.void, name="inspection-void"),
    path("labels/", inspection.label, name="inspection-label"),
    path("photos/<uuid:photo_id>/<slug:version>/", inspection.photo, name="inspection-photo"),
]
urlpatterns = [
    path("inspections/", inspections.inspections, name="inspections"),
    path("inspections/export/<slug:form>/", inspections.download, name="inspections-list"),
    path("inspections/assign/", inspections.assign, name="inspection-assign"),
    path("inspections/<uuid:inspection_id>/", include(of_inspection)),
    path("structures/<slug:slug>/inspect/", inspections.start, name="inspection-start"),
    path("structures/<slug:slug>/repair/", repairs.add, name="repair-add"),
    path("repairs/<uuid:repair_id>/", repairs.detail, name="repair"),
    path("repairs/<uuid:repair_id>/void/", repairs.void, name="repair-void"),
    path("history/", history.history, name="history"),
    path("history/export/csv/", history.download, name="history-list"),
]
