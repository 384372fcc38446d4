from django.db import models

import domain.structure
from shm_portal.agencies.models import Agency, User

COLUMNS = ("slug", "name", "kind", "latitude", "longitude")


class Structure(models.Model):
    agency = models.ForeignKey(Agency, models.PROTECT, related_name="structures")
    slug = models.SlugField(max_length=80, db_index=False)
    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=20)
    latitude = models.FloatField(null=True)
    longitude = models.FloatField(null=True)
    settings = models.JSONField(help_text="The rest of domain.Structure, without its channels.")
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)
    updated_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agency", "slug"], name="slug_per_agency")]

    def __str__(self) -> str:
        return self.name

    def describe(self) -> domain.structure.Structure:
        """For a list, prefetch `channels`."""
        channels = [{"name": row.name, **row.settings} for row in self.channels.all()]
        columns = {name: getattr(self, name) for name in COLUMNS} | {"channels": channels}
        return domain.structure.Structure.model_validate(self.settings | columns)


class Channel(models.Model):
    structure = models.ForeignKey(Structure, models.CASCADE, related_name="channels")
    name = models.CharField(max_length=200)
    position = models.PositiveIntegerField()
    settings = models.JSONField(help_text="The rest of domain.Channel.")

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return self.name


class PendingImport(models.Model):
    """The spreadsheet whose plan a user was last shown, until they confirm it."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    name = models.CharField(max_length=255)
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.name
