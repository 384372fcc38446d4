from django.urls import path

from shm_portal.api import mapping, records

urlpatterns = [
    path("structures/<slug:slug>/records/", records.StructureRecords.as_view()),
    path("structures/<slug:slug>/events/", records.Events.as_view()),
    path("records/", records.Records.as_view()),
    path("records/<uuid:record_id>/", records.OneRecord.as_view(), name="record"),
    path("records/<uuid:record_id>/hints/", records.SupplyHints.as_view()),
    path("records/<uuid:record_id>/mapping/", mapping.RecordMapping.as_view()),
    path("records/<uuid:record_id>/withdraw/", records.Withdraw.as_view()),
    path("records/<uuid:record_id>/restore/", records.Restore.as_view()),
    path("records/<uuid:record_id>/files/<int:file_id>/", records.Original.as_view(), name="file"),
    path("records/<uuid:record_id>/assessments/", records.Assessments.as_view()),
]
