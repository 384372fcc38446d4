"""One record's files to its traces: sort the files by format, read them, join the channels."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from domain.errors import InputError, NeedsInput
from domain.trace import Trace, name_key
from ingest import archive, limits
from ingest.formats import FORMATS, Format, unread
from ingest.names import extension, file_names
from ingest.source import Hints, SourceFile

_NOTES = re.compile(r"read[ _-]?me|licen[cs]e|.*\.(md|rst|toml|html?|kml)$", re.IGNORECASE)


def read(files: Sequence[SourceFile], hints: Hints) -> list[Trace]:
    """Raises InputError for what cannot be used, and NeedsInput for what must not be guessed."""
    limits.check_files(files)
    groups = _by_format(archive.unpack(files), uploaded={file.name for file in files})
    joined = _without_repeats(limits.within_size(_traces(groups, hints)))
    if not joined:
        raise InputError(files[0].name, "holds no channel that can be read")
    return joined


def _traces(groups: dict[Format, list[SourceFile]], hints: Hints) -> Iterator[Trace]:
    for reader, group in groups.items():
        try:
            yield from reader.read(group, hints)
        except NeedsInput as need:
            # Beside files of another format, tables with no wanted channel are lists or reports.
            if need.lacks != ("channels",) or len(groups) == 1:
                raise


def _by_format(files: Sequence[SourceFile], uploaded: set[str]) -> dict[Format, list[SourceFile]]:
    groups: dict[Format, list[SourceFile]] = {}
    left_out: list[tuple[SourceFile, unread.Reason]] = []
    for file in files:
        reason = unread.identify(file.content)
        if reason is None and _NOTES.match(file_names(file.name)[0]):
            reason = unread.NOTES
        reader = None if reason else next((f for f in FORMATS if f.recognises(file.content)), None)
        if reader:
            groups.setdefault(reader, []).append(file)
        else:
            left_out.append((file, reason or unread.UNKNOWN))

    read_extensions = {extension(file.name) for group in groups.values() for file in group}
    for file, reason in sorted(left_out, key=lambda pair: pair[1].is_companion):
        # A zip may hold maps and reports; but a member named like the records is a damaged one.
        was_meant = file.name in uploaded or extension(file.name) in read_extensions
        if not groups or (was_meant and not reason.is_companion):
            raise InputError(file.name, reason.cause)
    return groups


def _without_repeats(traces: Iterable[Trace]) -> list[Trace]:
    by_name: dict[str, Trace] = {}
    for trace in traces:
        first = by_name.setdefault(name_key(trace.name), trace)
        if first is trace:
            continue
        if _timing(first) != _timing(trace) or not np.array_equal(
            first.values, trace.values, equal_nan=True
        ):
            where = "twice," if first.source == trace.source else f"as {first.source} does, but"
            raise InputError(
                trace.source,
                f"holds channel {trace.name} {where} with different samples or times; "
                "a record is one earthquake, with one name for each channel",
            )
        by_name[name_key(trace.name)] = replace(
            first,
            aliases=tuple(dict.fromkeys(first.aliases + trace.aliases)),
            flags=tuple(dict.fromkeys(first.flags + trace.flags)),
        )
    return list(by_name.values())


def _timing(trace: Trace) -> tuple[object, ...]:
    return trace.rate_hz, trace.start, trace.elapsed_start_s
