from django.urls import include, path

from shm_portal.api import onboarding, priorities, structures

of_structure = [
    path("", structures.OneStructure.as_view(), name="structure"),
    path("toml/", structures.Description.as_view(), name="structure-toml"),
    path("readiness/", onboarding.StructureReadiness.as_view(), name="readiness"),
]
urlpatterns = [
    path("priorities/", priorities.Priorities.as_view(), name="priorities"),
    path("priorities/counts/", priorities.Counts.as_view(), name="priority-counts"),
    path("structures/", structures.Structures.as_view(), name="structures"),
    path("structures/<slug:slug>/", include(of_structure)),
    path("portfolio/", onboarding.Portfolio.as_view(), name="portfolio"),
    path("portfolio/template/", onboarding.PortfolioTemplate.as_view(), name="portfolio-template"),
]
