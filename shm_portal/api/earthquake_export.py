"""The list of earthquakes as a file."""

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request

from shm_portal.api.base import FileView
from shm_portal.api.reports import FORM, LIST
from shm_portal.reports import earthquake_list


class EarthquakesExport(FileView):
    @extend_schema("export_earthquakes", [FORM], responses=LIST)
    def get(self, request: Request, form: str) -> HttpResponseBase:
        """The earthquakes, the latest first."""
        return earthquake_list.download(self.user.agency, form)
