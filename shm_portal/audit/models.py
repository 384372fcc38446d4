from typing import Any, NoReturn

from django.db import models
from django.utils import timezone


class AppendOnlyError(Exception):
    def __init__(self) -> None:
        super().__init__("The history is only ever added to.")


class Entries(models.QuerySet["Entry"]):
    def update(self, **values: Any) -> NoReturn:
        raise AppendOnlyError

    def delete(self) -> NoReturn:
        raise AppendOnlyError


class Entry(models.Model):
    """The database refuses a change too: see `audit.triggers`."""

    agency = models.ForeignKey("agencies.Agency", models.PROTECT, related_name="+")
    structure = models.ForeignKey(
        "structures.Structure", models.PROTECT, null=True, related_name="+"
    )
    user = models.ForeignKey(
        "agencies.User", models.PROTECT, null=True, related_name="+", help_text="Null: the portal."
    )
    at = models.DateTimeField(default=timezone.now, db_index=True)
    action = models.CharField(
        max_length=40, db_index=True, help_text="Subject and verb, as record.withdrawn."
    )
    summary = models.TextField(help_text="What happened, as a sentence without its author.")
    changes = models.JSONField(default=list, help_text="Each has field, before and after.")
    target = models.CharField(max_length=80, blank=True, help_text="The id of what was changed.")
    is_drill = models.BooleanField(default=False)

    objects = Entries.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["agency", "-id"]),
            models.Index(fields=["structure", "-id"]),
        ]

    def __str__(self) -> str:
        return self.summary

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise AppendOnlyError
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnlyError
