from django.urls import include, path

from shm_portal.pages.views import channels, structures

of_structure = [
    path("", structures.detail, name="structure"),
    path("edit/", structures.edit, name="structure-edit"),
    path("import/", structures.from_toml, name="structure-replace"),
    path("description.toml", structures.as_toml, name="structure-toml"),
    path("channels/add/", channels.edit, name="channel-add"),
    path("channels/<int:channel_id>/", channels.edit, name="channel-edit"),
    path("channels/<int:channel_id>/remove/", channels.remove, name="channel-remove"),
]
urlpatterns = [
    path("add-structure/", structures.edit, name="structure-add"),
    path("import-structure/", structures.from_toml, name="structure-import"),
    path("structures/<slug:slug>/", include(of_structure)),
]
