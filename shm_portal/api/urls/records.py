from django.urls import include, path

from shm_portal.api import assessments, explanations, mapping, records

of_record = [
    path("", records.OneRecord.as_view(), name="record"),
    path("hints/", records.SupplyHints.as_view(), name="record-hints"),
    path("mapping/", mapping.RecordMapping.as_view(), name="record-mapping"),
    path("withdraw/", records.Withdraw.as_view(), name="record-withdraw"),
    path("restore/", records.Restore.as_view(), name="record-restore"),
    path("files/<int:file_id>/", records.Original.as_view(), name="file"),
    path("assessments/", assessments.RecordAssessments.as_view(), name="record-assessments"),
]
of_structure = [
    path("records/", records.StructureRecords.as_view(), name="structure-records"),
    path("events/", records.Events.as_view(), name="structure-events"),
]
urlpatterns = [
    path("structures/<slug:slug>/", include(of_structure)),
    path("records/", records.Records.as_view(), name="records"),
    path("records/<uuid:record_id>/", include(of_record)),
    path("assessments/", assessments.Assessments.as_view(), name="assessments"),
    path(
        "assessments/<uuid:assessment_id>/", assessments.OneAssessment.as_view(), name="assessment"
    ),
    path(
        "assessments/<uuid:assessment_id>/explanation/",
        explanations.AssessmentExplanation.as_view(),
        name="explanation",
    ),
]
