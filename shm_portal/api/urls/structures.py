from django.urls import path

from shm_portal.api import structures

urlpatterns = [
    path("structures/", structures.Structures.as_view()),
    path("structures/<slug:slug>/", structures.OneStructure.as_view()),
    path("priorities/", structures.Priorities.as_view()),
]
