from django.urls import include, path

from shm_portal.pages.views import mapping, records

of_record = [
    path("", records.detail, name="record"),
    path("overview/", records.overview, name="record-overview"),
    path("map/", mapping.edit, name="record-map"),
    path("clocks/", records.align_clocks, name="record-clocks"),
    path("supply/", records.supply, name="record-supply"),
    path("withdraw/", records.withdraw, name="record-withdraw"),
    path("restore/", records.restore, name="record-restore"),
    path("files/<int:file_id>/", records.download, name="record-file"),
]
urlpatterns = [
    path("structures/<slug:slug>/upload/", records.upload, name="upload"),
    path("records/<uuid:record_id>/", include(of_record)),
]
