"""A TDMS file's segments, through npTDMS.

Its public interface keeps only a property's last value, holds all samples in memory and says
nothing of a cut between segments. So this module, and no other, reaches inside it.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from copy import copy
from operator import attrgetter
from typing import Any, BinaryIO

import numpy as np
from nptdms import TdmsFile
from nptdms.base_segment import RawChannelDataChunk
from nptdms.common import toc_properties
from nptdms.log import log_manager
from nptdms.tdms_segment import SegmentIndexCache
from nptdms.timestamp import TimestampArray
from numpy.typing import NDArray

from domain.errors import InputError
from ingest import limits, spool
from ingest.source import SourceFile

MAX_SEGMENTS = 1_000_000
_MANY_SEGMENTS = 5_000
_BLOCK_BYTES = 32 << 20
_BLOCK_PARTS = 100_000
_MOST_SCALES = 64
_MEANING = ("wf_increment", "unit_string", "NI_Scale[", "NI_Number_Of_Scales")

log_manager.set_level(logging.ERROR)  # what it warns of is refused or flagged


class Segments(TdmsFile):
    def __init__(self, file: SourceFile, stream: BinaryIO) -> None:
        self._source = file
        # By path: each start that was written, after how many of the channel's samples.
        self.starts: dict[str, list[tuple[int, Any]]] = {}
        self.changed: dict[str, str] = {}  # by path, a property that changes part-way
        super().__init__(stream, raw_timestamps=True, read_metadata_only=True, keep_open=True)
        *whole, last = self._reader._segments
        self.is_cut = last.segment_incomplete or last.next_segment_pos < file.size_bytes
        self.last_chunk_length = max((o.number_values for o in last.ordered_objects), default=0)
        for segment in whole if last.segment_incomplete else (*whole, last):
            if segment.final_chunk_lengths_override is not None and not _has_rows(segment):
                raise ValueError("a segment is not as long as its channels")

    def columns(self, channels: Sequence[Any]) -> Iterator[NDArray[Any]]:
        """Scaled, in the order asked for."""
        largest = max(self._reader._segments, key=lambda segment: segment._get_chunk_size())
        raws: Iterator[Any]
        if largest._get_chunk_size() > _BLOCK_BYTES and not _has_rows(largest):
            self._index()
            raws = (channel._read_channel_data() for channel in channels)
        else:
            raws = self._gathered(channels)
        for channel, raw in zip(channels, raws, strict=True):
            if isinstance(raw.data, TimestampArray):
                yield raw.data.as_datetime64()
            else:
                self._check_scaling(channel)
                yield channel._scale_data(raw)

    def peek(self, channel: Any, count: int) -> NDArray[Any]:
        """Unscaled."""
        self._index()
        return np.asarray(channel.read_data(0, count, scaled=False))

    def _index(self) -> None:
        """Only reading one channel on its own needs this, and it takes time."""
        if self._reader._segments[-1].object_index is None:
            cache = SegmentIndexCache()
            for segment in self._reader._segments:
                segment.object_index = cache.get_index(segment.ordered_objects)

    def _read_file(self, reader: Any, *_: Any) -> None:
        read_metadata = reader._read_segment_metadata

        def watched(*arguments: Any) -> Any:
            segment, properties = read_metadata(*arguments)
            if len(reader._segments) >= MAX_SEGMENTS:
                cause = f"has more than {MAX_SEGMENTS:,} segments; defragment it in LabVIEW"
                raise InputError(self._source.name, cause)
            if len(reader._segments) > _MANY_SEGMENTS:
                _share_objects(segment, reader._segments[-1])
            # Groups, times and text are objects too.
            limits.check_size(self._source.name, len(reader.object_metadata) // 4, 0)
            for path, written in (properties or {}).items():
                self._note(path, dict(written), reader.object_metadata.get(path))
            return segment, properties

        reader._read_segment_metadata = watched
        try:
            super()._read_file(reader, True, False, False)  # metadata alone, with no index
        finally:
            del reader._read_segment_metadata

    def _note(self, path: str, written: dict[str, Any], before: Any) -> None:
        count, earlier = (before.num_values, before.properties) if before else (0, {})
        if "wf_start_time" in written or "wf_start_offset" in written:
            now = earlier | written
            start: Any = now.get("wf_start_time")
            offset_s = now.get("wf_start_offset")
            stamp = (start.seconds, start.second_fractions) if hasattr(start, "seconds") else None
            starts = self.starts.setdefault(path, [])
            if starts and starts[-1][0] == count:
                starts.pop()
            if not starts or starts[-1][1] != (stamp, offset_s):
                starts.append((count if starts else 0, (stamp, offset_s)))
        for name, value in written.items() if count else ():
            if name.startswith(_MEANING) and earlier.get(name, value) != value:
                self.changed[path] = name

    def _check_scaling(self, channel: Any) -> None:
        """npTDMS passes raw numbers on when it does not know a scale."""
        for properties in (channel.properties, channel._group_properties, self.properties):
            types = {name: kind for name, kind in properties.items() if "]_Scale_Type" in name}
            numbers = [int(name[name.index("[") + 1 : name.index("]")]) for name in types]
            count = int(properties.get("NI_Number_Of_Scales", len(types)))
            if max([count, *numbers]) > _MOST_SCALES:
                raise ValueError("too many scales")
            is_due = count and types and properties.get("NI_Scaling_Status") != "scaled"
            if is_due and channel._scaling is None:
                raise InputError(
                    self._source.name,
                    f"scales {channel.name} in a way that is not read "
                    f"({', '.join(map(str, types.values()))}); save the scaled values",
                )

    def _gathered(self, channels: Sequence[Any]) -> Iterator[RawChannelDataChunk]:
        """One pass over the file, whose many small pieces are joined before they are set aside."""
        wanted = {channel.path for channel in channels}
        scalers: dict[str, set[int | None]] = {}
        waiting: dict[tuple[str, int | None], list[NDArray[Any]]] = {}
        fits = self._source.size_bytes <= spool.IN_MEMORY_BYTES
        with closing(spool.Columns()) as columns:

            def set_aside() -> None:
                while waiting:
                    key, parts = waiting.popitem()
                    scalers.setdefault(key[0], set()).add(key[1])
                    columns.append(key, parts[0] if len(parts) == 1 else np.concatenate(parts))

            parts, since = 0, 0
            for chunk in self._chunks():
                for path, piece in chunk.channel_data.items():
                    if path not in wanted:
                        continue
                    if piece.data is not None:
                        waiting.setdefault((path, None), []).append(piece.data)
                    for scaler, values in (piece.scaler_data or {}).items():
                        waiting.setdefault((path, scaler), []).append(values)
                parts += len(chunk.channel_data)
                if parts > _BLOCK_PARTS or (not fits and self._tell() - since > _BLOCK_BYTES):
                    set_aside()
                    parts, since = 0, self._tell()
            set_aside()
            for channel in channels:
                raw = {n: columns.pop((channel.path, n)) for n in scalers[channel.path]}
                data = raw.pop(None, None)
                is_stamps = data is not None and data.dtype.names
                yield RawChannelDataChunk(TimestampArray(data) if is_stamps else data, raw)

    def _tell(self) -> int:
        return int(self._reader._file.tell())

    def _chunks(self) -> Iterator[Any]:
        for segment in self._reader._segments:
            if not segment.num_chunks:
                continue
            chunk_bytes = segment._get_chunk_size()
            limits.check_whole(self._source.name, chunk_bytes * _has_rows(segment))
            # npTDMS reads an interleaved segment at once, and one may be the whole file.
            step = max(_BLOCK_BYTES // chunk_bytes, 1)
            if segment.num_chunks <= step:
                yield from segment.read_raw_data(self._reader._file)
                continue
            for first in range(0, segment.num_chunks, step):
                piece = copy(segment)
                piece.data_position += first * chunk_bytes
                piece.num_chunks = min(step, segment.num_chunks - first)
                if first + step < segment.num_chunks:
                    piece.final_chunk_lengths_override = None
                yield from piece.read_raw_data(self._reader._file)


def _share_objects(segment: Any, previous: Any) -> None:
    """Some writers describe each channel afresh in every segment, which fills the memory."""
    new, old = segment.ordered_objects, previous.ordered_objects
    layout = attrgetter("path", "has_data", "data_type", "number_values", "data_size")
    if new is old or segment._have_daqmx_objects():
        return
    if list(map(layout, new)) == list(map(layout, old)):
        segment.ordered_objects, segment.data_objects_cached = old, previous.data_objects_cached


def _has_rows(segment: Any) -> bool:
    is_interleaved = segment.toc_mask & toc_properties["kTocInterleavedData"]
    return bool(is_interleaved or segment._have_daqmx_objects())
