from django.urls import path

from shm_portal.api import drills

urlpatterns = [
    path("drills/", drills.Drills.as_view(), name="drills"),
    path("drills/<uuid:earthquake_id>/", drills.OneDrill.as_view(), name="drill"),
]
