from django.urls import URLPattern, URLResolver, include, path

from shm_portal.pages.views import earthquake_editing as editing
from shm_portal.pages.views import earthquakes

of_earthquake = [
    path("", earthquakes.detail, name="earthquake"),
    path("map.json", earthquakes.map_data, name="earthquake-map"),
    path("edit/", editing.describe, name="earthquake-edit"),
    path("import/", editing.from_file, name="earthquake-revise"),
    path("shakemap/", editing.give_shakemap, name="earthquake-shakemap"),
    path("shakemap/remove/", editing.remove_shakemap, name="earthquake-shakemap-remove"),
    path("records/", editing.records, name="earthquake-records"),
    path("merge/", editing.merge, name="earthquake-merge"),
    path("dismiss/", editing.dismiss, name="earthquake-dismiss"),
]
urlpatterns: list[URLPattern | URLResolver] = [
    path("earthquakes/", earthquakes.index, name="earthquakes"),
    path("earthquakes.<slug:form>", earthquakes.download, name="earthquakes-list"),
    path("earthquakes/add/", editing.describe, name="earthquake-add"),
    path("earthquakes/import/", editing.from_file, name="earthquake-import"),
    path("earthquakes/<uuid:earthquake_id>/", include(of_earthquake)),
]
