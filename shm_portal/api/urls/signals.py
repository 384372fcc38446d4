from django.urls import path

from shm_portal.api import signals

urlpatterns = [
    path("records/<uuid:record_id>/channels/", signals.Channels.as_view()),
    path("records/<uuid:record_id>/zoom/", signals.Zooming.as_view()),
    path("records/<uuid:record_id>/export/", signals.Export.as_view()),
]
