"""The form on which an engineer confirms a record's channels: shared answers, then a row each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from django import forms
from django.http import QueryDict
from pydantic import ValidationError

from domain.channel import Role
from domain.clues import AXIS_PAIRS
from domain.drafts import is_slow_series
from domain.errors import field_messages
from domain.mapping import Decision, Mapping, MappingError
from domain.matching import RAW_QUANTITIES
from domain.suggestions import Found
from domain.trace import name_key
from shm_portal.pages.forms.base import (
    named,
    optional_choice,
    optional_number,
    optional_text,
    place_error,
)
from shm_portal.pages.forms.numbers import InUnits, LengthField
from shm_portal.pages.forms.record import FIELD_OF_LACK, HintsForm
from shm_portal.records.hints import RecordHints
from shm_portal.triage.previews import Preview

LISTED_CHANNELS = 20  # in each row's menu; the rest are typed, from one list for the whole page
_NEW = ("name", "height_m", "azimuth_deg", "vertical", "role", "line", "logger")
_MOVED = ("moved_height_m", "moved_azimuth_deg", "moved_line")
_SENSITIVITY_HELP = "Such as 1.25 V/g or 213945 counts/(m/s2)."


class RowForm(InUnits):
    found = forms.CharField(widget=forms.HiddenInput)
    choice = forms.CharField(required=False)
    other = optional_text("Which channel", widget=forms.TextInput({"list": "absent"}))
    name = optional_text("Name")
    height_m = LengthField("Height")
    azimuth_deg = optional_number("Azimuth (°)")
    vertical = forms.BooleanField(required=False)
    role = optional_choice("Role", named(get_args(Role)), "Not stated")
    line = optional_text("Line")
    logger = optional_text("Logger")
    moved_height_m = LengthField("New height")
    moved_azimuth_deg = optional_number("New azimuth (°)")
    moved_line = optional_text("New line")
    unit = optional_text("Its own unit")
    sensitivity = optional_text("Its own sensitivity")
    decision: Decision | None = None

    def __init__(self, data: QueryDict | None, index: int, one: Found, free: list[str]) -> None:
        self.one = one
        initial = one.draft.model_dump() | {"found": one.trace.name, "choice": _chosen(one)}
        super().__init__(data, prefix=f"c{index}", initial=initial)
        choices = list(_choices(one, free))
        self.fields["choice"].widget = forms.Select(choices=choices)
        self.fields["choice"].label = f"What {one.trace.name} is"
        for name, asked in (("height_m", one.draft.level), ("azimuth_deg", one.draft.axis)):
            if asked:
                self.fields[name].widget.attrs["placeholder"] = "As answered"
        is_raw = one.status != "matched" and one.trace.quantity in RAW_QUANTITIES
        offered = {value.partition(":")[0] for value, _ in choices}
        for names, is_needed in (
            (_NEW, "new" in offered),
            (_MOVED, bool(offered & {"match", "other"})),
            (("other",), "other" in offered),
            (("unit",), "unit" in one.lacks),
            (("sensitivity",), is_raw or bool({"unit", "sensitivity"}.intersection(one.lacks))),
        ):
            for name in () if is_needed else names:
                del self.fields[name]
        if is_slow_series(one.trace):
            for name in _NEW[1:] if one.draft.unit else _NEW[2:]:
                self.fields.pop(name, None)

    def new_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _NEW if name in self.fields]

    def moved_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _MOVED if name in self.fields]

    def reading_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("unit", "sensitivity") if name in self.fields]

    def clean(self) -> None:
        values = self.cleaned_data
        if name_key(values.get("found", "")) != self.one.trace.name_keys[0]:
            raise forms.ValidationError("The record has been read again. Reload this page.")
        action, _, channel = values.get("choice", "").partition(":")
        if self.errors or not action:
            return
        if action == "other" and not values.get("other"):
            raise forms.ValidationError("Name the channel that it is.")
        settings = {name: values.get(name) for name in ("unit", "sensitivity")}
        if action == "new":
            settings |= {name: values.get(name) for name in _NEW}
            settings["channel"] = settings.pop("name")
        elif action == "ignore":
            settings = {}
        else:
            settings |= {name.removeprefix("moved_"): values.get(name) for name in _MOVED}
            action, settings["channel"] = "match", channel or values.get("other")
        try:
            self.decision = Decision(found=self.one.trace.name, action=action, **settings)
        except ValidationError as error:
            for path, message in field_messages(error):
                is_moved = action == "match" and f"moved_{path}" in _MOVED
                place_error(self, [f"moved_{path}" if is_moved else path], message)


def _chosen(one: Found) -> str:
    """A disputed match starts blank, so that it cannot be confirmed unread."""
    if one.channel:
        return "" if one.is_disputed else f"match:{one.channel.name}"
    return "ignore" if one.status == "ignored" else one.action or ""


def _choices(one: Found, free: list[str]) -> Iterator[tuple[str, str]]:
    own = [one.channel.name] if one.channel else []
    if one.is_disputed or one.status == "unmatched":
        yield "", "Choose…" if one.is_disputed else "Decide later"
    is_own_name = one.status == "matched" and name_key(own[0]) in one.trace.name_keys
    for name in own if is_own_name else dict.fromkeys(own + free[:LISTED_CHANNELS]):
        yield f"match:{name}", f"The channel {name}"
    if not is_own_name:
        if len(free) > LISTED_CHANNELS:
            yield "other", "Another of the structure's channels"
        yield "new", "A new channel"
        yield "ignore", "Not used: ignore it"


class MappingForm(InUnits):
    """`shown` has the indices of the record's channels that get a row."""

    mapping: Mapping

    def __init__(
        self, data: QueryDict | None, preview: Preview, shown: Sequence[int], hints: dict[str, Any]
    ) -> None:
        super().__init__(data, initial=hints, auto_id="answer_%s")
        self.absent = [channel.name for channel in preview.free]
        self.rows = {i: RowForm(data, i, preview.found[i], self.absent) for i in shown}
        used = [one for one in preview.found if one.status != "ignored"]
        self._ask_what_lacks({lack for one in used for lack in one.lacks}, hints)
        if "unit" in self.fields and all(is_slow_series(one.trace) for one in used):
            self.fields["unit"].help_text = "Such as mm, microstrain, deg or Hz."
        waiting = [one for one in used if one.status == "unmatched" and one.action in ("new", None)]
        self._ask_by_group(waiting)
        unseen = sum(
            one.action is not None and index not in self.rows
            for index, one in enumerate(preview.found)
        )
        if unseen:
            self.fields["accept_suggestions"] = forms.BooleanField(
                label=f"Also accept the {unseen} suggestions on the other pages", required=False
            )

    def _ask_what_lacks(self, lacks: set[Any], hints: dict[str, Any]) -> None:
        offered = HintsForm().fields
        for lack, name in FIELD_OF_LACK.items():
            if lack in lacks or name in hints:
                self.fields[name] = offered[name]
        if lacks & {"sensitivity", "unit"}:
            words = "For channels in counts or volts. " + _SENSITIVITY_HELP
            self.fields["sensitivity"] = optional_text("Sensitivity", words)

    def _ask_by_group(self, waiting: Sequence[Found]) -> None:
        axes = Counter(one.draft.axis for one in waiting if one.draft.axis)
        turned_from = {second: first for first, second in AXIS_PAIRS if first in axes}
        for axis in sorted(axes, key=lambda axis: axis in turned_from):
            words = "Where a positive reading points, clockwise from north."
            if axis in turned_from:
                words = f"If blank, 90° clockwise of {turned_from[axis].capitalize()}."
            self.fields[f"axis:{axis}"] = optional_number(
                f"Azimuth of {axis.capitalize()} (°)", f"{_count(axes[axis])} {words}"
            )
        levels = Counter(one.draft.level for one in waiting if one.draft.level)
        for level, count in levels.items():
            if count > 1 or len(levels) <= LISTED_CHANNELS:
                words = f"{_count(count)} Above the structure's base."
                self.fields[f"level:{level}"] = height = LengthField(f"Height of “{level}”", words)
                height.use(self.units, None)

    def questions(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "accept_suggestions"]

    def clean(self) -> None:
        if any(row.errors for row in self.rows.values()):
            raise forms.ValidationError("Nothing was saved. Check the marked channels.")
        given = {name: value for name, value in self.cleaned_data.items() if value is not None}
        groups: dict[str, dict[str, float]] = {"axis": {}, "level": {}}
        for name in [name for name in given if ":" in name]:
            group, _, key = name.partition(":")
            groups[group][key] = given.pop(name)
        decisions = [row.decision for row in self.rows.values() if row.decision]
        later = [row.one.trace.name for row in self.rows.values() if not row.decision]
        try:
            RecordHints(timezone=given.get("timezone"))
            self.mapping = Mapping(
                **given,
                azimuths_deg=groups["axis"],
                heights_m=groups["level"],
                channels=decisions,
                undecided=later,
            )
        except ValidationError as error:
            for path, message in field_messages(error):
                name = path.replace("azimuths_deg.", "axis:").replace("heights_m.", "level:")
                place_error(self, [name], message)

    def show(self, error: MappingError) -> None:
        rows = {row.one.trace.name: row for row in self.rows.values()}
        elsewhere = [name for name in error.faults if name and name not in rows]
        for name, messages in error.faults.items():
            for message in messages:
                sentence = message.removesuffix(".")
                if name in rows:
                    place_error(rows[name], [], sentence)
                elif not name or name in elsewhere[:5]:
                    place_error(self, [], f"{name}: {sentence}" if name else sentence)
        if marked := len(rows.keys() & error.faults.keys()):
            self.add_error(None, f"Nothing was saved. Check the {marked} marked below.")


def _count(channels: int) -> str:
    return "1 channel." if channels == 1 else f"{channels} channels."
