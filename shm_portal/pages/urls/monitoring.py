from django.urls import path

from shm_portal.pages.views import monitoring

urlpatterns = [
    path("structures/<slug:slug>/monitoring/", monitoring.changes, name="monitoring"),
]
