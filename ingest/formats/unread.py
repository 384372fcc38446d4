"""Files that are known but not read, so that a refusal can say what they are."""

import re
from dataclasses import dataclass

_SEND = "send the logger's own file, or a CSV"
_HEAD_BYTES = 1024


@dataclass(frozen=True)
class Reason:
    cause: str
    is_companion: bool = False  # comes with records, and is passed over beside them


UNKNOWN = Reason(f"is in no known format, or holds no rows of samples; {_SEND}")
NOTES = Reason(f"holds notes, not a record; {_SEND}", is_companion=True)

_COMPANIONS = {
    rb"(?s:.*)<(\w+:)?FDSNStationXML": (
        "is StationXML, which holds no samples; send it together with its miniSEED or SAC files"
    ),
    rb"response and fourier amplitude spectra": "holds CSMIP V3 spectra; send the V2 file",
    rb"[3-7] (velocity|displacement|response spectra|fourier amplitude)": (
        "is an SMC file that holds no accelerations; send the acceleration file"
    ),
    rb".*\n.*\n *(velocity|displacement) time (series|history) in units": (
        "is a PEER file that holds no accelerations; send the AT2 file"
    ),
}
_OTHER_FORMATS = {
    rb"\d{6}V[ *]0(08|10)": "is a full SEED volume; send its miniSEED and StationXML",
    rb"\xd0\xcf\x11\xe0": f"is an Office file, and not a workbook; {_SEND}",
    rb"%PDF": f"is a PDF document; {_SEND}",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!": "is an archive other than a zip; unpack it, or zip it",
}
_REASONS = {
    rb"\Z": Reason("is empty"),
    rb"\xff\xfe|\xfe\xff|(.\0){4}[^\0]\0": Reason("is not UTF-8 text; save it as CSV UTF-8"),
    **{mark: Reason(cause, is_companion=True) for mark, cause in _COMPANIONS.items()},
    **{mark: Reason(cause) for mark, cause in _OTHER_FORMATS.items()},
}


def identify(content: bytes) -> Reason | None:
    head = content[:_HEAD_BYTES].removeprefix(b"\xef\xbb\xbf")
    return next((why for mark, why in _REASONS.items() if re.match(mark, head, re.I)), None)
