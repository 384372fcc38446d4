"""What a data centre sends: miniSEED or SAC waveforms, and the StationXML that explains them."""

from collections.abc import Iterator, Sequence

from ingest.formats.seismic import miniseed, sac, station_xml
from ingest.formats.seismic.files import each_file
from ingest.reading import Reading
from ingest.source import Hints, SourceFile


def recognises(file: SourceFile) -> bool:
    return any(format_.recognises(file) for format_ in (miniseed, sac, station_xml))


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    inventory = station_xml.inventory(filter(station_xml.recognises, files))
    for file in files:
        if station_xml.recognises(file):
            continue
        is_miniseed = miniseed.recognises(file)
        for reading in miniseed.channels(file) if is_miniseed else each_file([file], sac.channel):
            yield from station_xml.explained(reading, inventory.get(reading.name, ()))
