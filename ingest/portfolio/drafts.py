"""Rows gathered by the structure that they speak of."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from domain.errors import InputError
from domain.slugs import LONGEST_SLUG, slug_of
from domain.structure import Structure
from domain.trace import name_key
from ingest.portfolio.columns import Part
from ingest.portfolio.faults import Fault
from ingest.portfolio.rows import IDENTITY, MAX_STRUCTURES, Book, Row
from ingest.tables.cells import shown


@dataclass
class Draft:
    rows: list[Row] = field(default_factory=list)  # of the structure itself
    parts: dict[Part, list[Row]] = field(default_factory=lambda: defaultdict(list))


def _key(name: str) -> str:
    return name_key(unicodedata.normalize("NFKC", name))


class _Finder:
    """A row names its structure by slug, or else by name."""

    def __init__(self, existing: Mapping[str, Structure]) -> None:
        self.slugs = set(existing)
        self.before: dict[str, set[str]] = defaultdict(set)
        self.in_book: dict[str, set[str]] = defaultdict(set)
        self.spelt: dict[str, str] = {}  # slugs, by the cell that each was made from
        for slug, structure in existing.items():
            self.before[_key(structure.name)].add(slug)

    def find(self, row: Row, may_add: bool) -> str:
        """Leaves the row with a name only if it gives one, and with no slug or reference."""
        given, reference = row.values.pop("slug", None), row.values.pop("reference", None)
        label = row.values.get("name") or reference
        if not (given or label):
            raise ValueError("names no structure; give a Name or a Structure column")
        key = _key(label or "")
        if given:
            slug = given.lower()
            if not re.fullmatch(rf"[a-z0-9][a-z0-9_-]{{0,{LONGEST_SLUG - 1}}}", slug):
                slug = slug_of(given)
            if self.spelt.setdefault(_key(given), slug) != slug or not slug:
                raise ValueError(f"{shown(given)} has no Latin letters or digits")
        elif label is reference and (key in self.spelt or key in self.slugs):
            return self.spelt.get(key, key)
        elif named := self.in_book.get(key) or self.before.get(key):
            if len(named) > 1:
                raise ValueError(f"{len(named)} structures have this name; give its short name")
            return next(iter(named))
        else:
            slug = slug_of(label)
            if may_add and not slug:
                raise ValueError("needs a Short name, in Latin letters or digits")
            if may_add and slug in self.slugs:
                raise ValueError(f"another structure is {slug} for short; give it a Short name")
        if not may_add and not (given and slug in self.slugs):
            raise ValueError(f"no structure is named {shown(given or label)}")
        if label:
            if may_add and key != slug:
                row.values.setdefault("name", label)
            elif slug not in self.slugs:
                row.values["name"] = label
            self.in_book[key].add(slug)
        self.slugs.add(slug)
        return slug


def drafts_of(
    book: Book, existing: Mapping[str, Structure], faults: list[Fault]
) -> dict[str, Draft]:
    drafts: dict[str, Draft] = defaultdict(Draft)
    finder, unnamed = _Finder(existing), set()
    for sheet in sorted(book.sheets, key=lambda sheet: not sheet.describes_structures):
        for row, own in sheet.rows:
            naming = next((name for name in IDENTITY if name in row.values), "")
            label = row.values.get(naming)
            row = Row(row.sheet, row.number, row.places, dict(row.values), row.unread)
            try:
                draft = drafts[finder.find(row, sheet.describes_structures)]
            except ValueError as error:
                if label is None or label not in unnamed:  # once, and not for each of its channels
                    faults.append(row.fault(naming, str(error)))
                unnamed.add(label)
                continue
            if row.values or row.unread or not draft.rows:
                draft.rows.append(row)
            if own.values or own.unread:
                draft.parts[sheet.part].append(own)
    if len(drafts) > MAX_STRUCTURES:
        cause = f"has more than the limit of {MAX_STRUCTURES:,} structures; split it"
        raise InputError(book.source, cause)
    return drafts
