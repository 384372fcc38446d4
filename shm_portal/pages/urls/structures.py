from django.urls import URLPattern, URLResolver, include, path

from shm_portal.pages.views import channels, onboarding, spreadsheets, structures

of_channel = [
    path("", channels.detail, name="channel"),
    path("correct/", channels.edit, name="channel-edit"),
    path("change/", channels.add_change, name="channel-change"),
    path("change/remove/", channels.remove_change, name="channel-change-remove"),
    path("retire/", channels.retire, name="channel-retire"),
    path("remove/", channels.remove, name="channel-remove"),
]
of_structure: list[URLPattern | URLResolver] = [
    path("", structures.detail, name="structure"),
    path("edit/", structures.edit, name="structure-edit"),
    path("import/", structures.from_toml, name="structure-replace"),
    path("description.toml", structures.as_toml, name="structure-toml"),
    path("channels/add/", channels.edit, name="channel-add"),
    path("channels/<int:channel_id>/", include(of_channel)),
    path("period/", onboarding.period, name="period"),
    path("readiness/", onboarding.readiness, name="readiness"),
]
urlpatterns = [
    path("add-structure/", structures.edit, name="structure-add"),
    path("import-structure/", structures.from_toml, name="structure-import"),
    path("import-portfolio/", spreadsheets.bring_in, name="portfolio-import"),
    path("portfolio.xlsx", spreadsheets.export, name="portfolio-export"),
    path("portfolio-template.xlsx", spreadsheets.template, name="portfolio-template"),
    path("structures/<slug:slug>/", include(of_structure)),
]
