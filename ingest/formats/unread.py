"""Files that are known but not read, so that a refusal can say what they are."""

import re
from dataclasses import dataclass

_SEND = "send CSV, CSMIP V2, USGS SMC or PEER AT2"
_HEAD_BYTES = 1024


@dataclass(frozen=True)
class Reason:
    cause: str
    is_companion: bool = False  # comes with records, and is passed over beside them


UNKNOWN = Reason(f"is in no known format, or holds no rows of samples; {_SEND}")
NOTES = Reason(f"holds notes, not a record; {_SEND}", is_companion=True)

_COMPANIONS = {
    rb"uncorrected accelerogram data": "is CSMIP V1, which is not read; send the V2 file",
    rb"response and fourier amplitude spectra": "holds CSMIP V3 spectra; send the V2 file",
    rb"[3-7] (velocity|displacement|response spectra|fourier amplitude)": (
        "is an SMC file that holds no accelerations; send the acceleration file"
    ),
    rb".*\n.*\n *(velocity|displacement) time (series|history) in units": (
        "is a PEER file that holds no accelerations; send the AT2 file"
    ),
}
_OTHER_FORMATS = {
    rb".{0,40}\(format v\d\d\.\d\d with": "a COSMOS file",
    rb"event_name:": "an ESM file",
    rb"origin time .*\nlat\.": "a K-NET file",
    rb"KMI[\0\x01]": "a Kinemetrics EVT file",
    rb"\d{6}[DRQM][ \0][A-Z0-9 ]{12}[\x07\x08]|MS\x03": "a miniSEED file",
    rb"(?s:.{304})(\0\0\0[\x06\x07]|[\x06\x07]\0\0\0)": "a SAC file",
    rb"(?s:.*)<FDSNStationXML": "a StationXML file",
    rb"TDSm": "a TDMS file",
    rb" +-1 *\r?\n +(58b?|15|151|164)\s": "a UFF file",
    rb"labview measurement": "a LabVIEW LVM file",
    rb'"?TOA5"?,': "a Campbell TOA5 file",
    rb"MATLAB \d": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"\x93NUMPY": "a NumPy file",
    rb"PAR1": "a Parquet file",
    rb"\xd0\xcf\x11\xe0": "an Excel or Office file",
    rb"%PDF": "a PDF document",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!": "an archive other than a zip",
}
_REASONS = {
    rb"\Z": Reason("is empty"),
    rb"\xff\xfe|\xfe\xff|(.\0){4}[^\0]\0": Reason("is not UTF-8 text; save it as CSV UTF-8"),
    **{mark: Reason(cause, is_companion=True) for mark, cause in _COMPANIONS.items()},
    **{
        mark: Reason(f"looks like {name}, which is not read; {_SEND}")
        for mark, name in _OTHER_FORMATS.items()
    },
}


def identify(content: bytes) -> Reason | None:
    head = content[:_HEAD_BYTES].removeprefix(b"\xef\xbb\xbf")
    return next((why for mark, why in _REASONS.items() if re.match(mark, head, re.I)), None)
