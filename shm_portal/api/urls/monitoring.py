from django.urls import include, path

from shm_portal.api import monitoring

of_structure = [
    path("monitoring/", monitoring.StructureStatus.as_view(), name="monitoring"),
    path("baselines/", monitoring.Baselines.as_view(), name="baselines"),
    path("scores/", monitoring.Scores.as_view(), name="scores"),
]
urlpatterns = [
    path("structures/<slug:slug>/", include(of_structure)),
    path("alarms/", monitoring.Alarms.as_view(), name="alarms"),
    path("alarms/<uuid:alarm_id>/review/", monitoring.ReviewAlarm.as_view(), name="alarm-review"),
]
