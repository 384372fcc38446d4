from django.urls import path

from shm_portal.api import onboarding, structures

urlpatterns = [
    path("structures/", structures.Structures.as_view()),
    path("structures/<slug:slug>/", structures.OneStructure.as_view()),
    path("structures/<slug:slug>/readiness/", onboarding.StructureReadiness.as_view()),
    path("portfolio/", onboarding.Portfolio.as_view()),
    path("priorities/", structures.Priorities.as_view()),
]
