from django.urls import include, path

from shm_portal.api import earthquake_export, earthquakes

of_earthquake = [
    path("", earthquakes.OneEarthquake.as_view(), name="earthquake"),
    path("import/", earthquakes.ReviseEarthquake.as_view(), name="earthquake-revise"),
    path("shakemap/", earthquakes.EarthquakeShakeMap.as_view(), name="earthquake-shakemap"),
    path("windows/", earthquakes.Windows.as_view(), name="earthquake-windows"),
    path("move/", earthquakes.Move.as_view(), name="earthquake-move"),
    path("merge/", earthquakes.Merge.as_view(), name="earthquake-merge"),
    path("sequence/", earthquakes.SequenceOfEarthquake.as_view(), name="earthquake-sequence"),
]
urlpatterns = [
    path("earthquakes/", earthquakes.Earthquakes.as_view(), name="earthquakes"),
    path(
        "earthquakes/export/<slug:form>/",
        earthquake_export.EarthquakesExport.as_view(),
        name="earthquakes-list",
    ),
    path("earthquakes/import/", earthquakes.ImportEarthquake.as_view(), name="earthquake-import"),
    path("earthquakes/<uuid:earthquake_id>/", include(of_earthquake)),
    path(
        "structures/<slug:slug>/sequence/",
        earthquakes.SequenceOfStructure.as_view(),
        name="structure-sequence",
    ),
]
