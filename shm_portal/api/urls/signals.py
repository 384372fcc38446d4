from django.urls import path

from shm_portal.api import signals

urlpatterns = [
    path("records/<uuid:record_id>/channels/", signals.Channels.as_view(), name="record-channels"),
    path("records/<uuid:record_id>/zoom/", signals.Zooming.as_view(), name="record-zoom"),
    path("records/<uuid:record_id>/export/", signals.Export.as_view(), name="record-export"),
]
