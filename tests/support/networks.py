"""Made-up files in the forms that seismic networks publish."""

import io
import json
import zipfile

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile


def upload(content, name="event.xml"):
    return SimpleUploadedFile(name, content)


def feature(start, magnitude=6.4, place="Harbour fault", at=(-117.5, 35.7, 10.5), **more):
    said = {"mag": magnitude, "place": place, "time": round(start.timestamp() * 1000)}
    point = {"type": "Point", "coordinates": list(at)}
    return {"type": "Feature", "properties": said | more, "geometry": point}


def feed(*features):
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def grid_xml(
    start,
    percent_g=((10, 20, 30), (40, 50, 60)),
    bounds=(-118, -117, 35, 36),
    unit="%g",
    kind="ACTUAL",
):
    """`percent_g` is in the file's own order: from the north-west, row by row."""
    west, east, south, north = bounds
    rows, columns = np.shape(percent_g)
    longitudes = np.linspace(west, east + 360 * (east < west), columns)
    if east < west:
        longitudes = (longitudes + 180) % 360 - 180
    lines = [
        f"{longitude:.4f} {latitude:.4f} 6.1 {peak:.4g} 12.5"
        for latitude, row in zip(np.linspace(north, south, rows), percent_g, strict=True)
        for longitude, peak in zip(longitudes, row, strict=True)
    ]
    time = start if isinstance(start, str) else f"{start:%Y-%m-%dT%H:%M:%S}"
    header = f"""<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<shakemap_grid xmlns="http://earthquake.usgs.gov/eqcenter/shakemap" shakemap_event_type="{kind}">
<event magnitude="6.4" depth="10.5" lat="35.7" lon="-117.5" event_timestamp="{time}"
 event_description="Harbour fault" />
<grid_specification lon_min="{west}" lat_min="{south}" lon_max="{east}" lat_max="{north}"
 nlon="{columns}" nlat="{rows}"/>
<grid_field index="1" name="LON" units="dd" />
<grid_field index="2" name="LAT" units="dd" />
<grid_field index="3" name="MMI" units="intensity" />
<grid_field index="4" name="PGA" units="{unit}" />
<grid_field index="5" name="PGV" units="cm/s" />
<grid_data>"""
    return "\n".join([header, *lines, "</grid_data>", "</shakemap_grid>", ""]).encode()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()
