from django.urls import path

from shm_portal.api import series

urlpatterns = [
    path("structures/<slug:slug>/series/", series.SeriesList.as_view(), name="series"),
    path("structures/<slug:slug>/series/hours/", series.SeriesHours.as_view(), name="series-hours"),
]
