"""The Sensor Logger app's export: a CSV file for each of a phone's sensors, with no units."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ingest.names import file_names
from ingest.reading import Reading
from ingest.source import Hints, SourceFile
from ingest.tables import sheets

# From the app's unit reference. AccelerometerUncalibrated is in g or in m/s2, so it is asked for.
_UNITS = {
    **dict.fromkeys(("Accelerometer", "TotalAcceleration"), "m/s2"),
    **dict.fromkeys(("Gyroscope", "GyroscopeUncalibrated"), "rad/s"),
    **dict.fromkeys(("Magnetometer", "MagnetometerUncalibrated"), "uT"),
    "Gravity": "m/s2",
}
_MAY_BE_EMPTY = (*_UNITS, "AccelerometerUncalibrated", "Annotation", "Barometer", "Location")
_ANY_SENSOR = re.compile(rb"time,seconds_elapsed(,\w+)+\r?(\n\d{19},|\s*\Z)")
_AXES = re.compile(rb"time,seconds_elapsed,(z,y,x|x,y,z)\r?\n.+\n.")
_METADATA = b"version,device name,recording"


def recognises(file: SourceFile) -> bool:
    if not file.head:  # a sensor that gave nothing
        return "/" in file.name and file_names(file.name)[0] in (f"{n}.csv" for n in _MAY_BE_EMPTY)
    return bool(_ANY_SENSOR.match(file.head)) or file.head.startswith(_METADATA)


def read(files: Sequence[SourceFile], hints: Hints) -> Iterator[Reading]:
    from ingest.tables import body, traces

    devices = {_folder(f): _device(f) for f in files if f.head.startswith(_METADATA)}
    # Beside the motion sensors, lists of places, networks and notes are passed over.
    sensors = [file for file in files if _AXES.match(file.head)]
    sensors = sensors or [f for f in files if _ANY_SENSOR.match(f.head) and f.head.count(b"\n") > 2]
    is_mixed = len(set(map(_sensor, sensors))) > 1
    for file in sensors:
        table = body.read_table(file)
        unit = _UNITS.get(_sensor(file)) if _AXES.match(file.head) else None
        stated = replace(table.stated, unit=unit, logger=devices.get(_folder(file), ""))
        for reading in traces.from_table(replace(table, stated=stated), hints):
            # Every sensor has an x, so the full name is the one that holds from upload to upload.
            full_name = f"{_sensor(file)}/{reading.name}"
            name, alias = (full_name, reading.name) if is_mixed else (reading.name, full_name)
            yield replace(reading, name=name, aliases=(alias, *reading.aliases))


def _sensor(file: SourceFile) -> str:
    return file_names(file.name)[-1]


def _folder(file: SourceFile) -> str:
    return file.name.rpartition("/")[0]


def _device(metadata: SourceFile) -> str:
    rows = sheets.text_cells(metadata)[""]
    return "".join(rows[1][1:2]) if len(rows) > 1 else ""
