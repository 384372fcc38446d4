from django.urls import path

from shm_portal.pages.views import monitoring

urlpatterns = [
    path("structures/<slug:slug>/monitoring/", monitoring.changes, name="monitoring"),
    path("structures/<slug:slug>/monitoring/plots/", monitoring.plots, name="monitoring-plots"),
    path("structures/<slug:slug>/baseline/", monitoring.baseline, name="monitoring-baseline"),
    path("alarms/<uuid:alarm_id>/review/", monitoring.review, name="monitoring-review"),
]
