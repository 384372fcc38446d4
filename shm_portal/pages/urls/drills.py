from django.urls import path

from shm_portal.pages.views import drills

urlpatterns = [
    path("drills/new/", drills.new, name="drill-new"),
    path("drills/<uuid:earthquake_id>/end/", drills.end, name="drill-end"),
]
