"""The words near the start of a drill's file, which keep it from coming back as a real record."""

from django.core.files import File

MARK = "DRILL: simulated by SHM Portal, and not a measurement"
_WITHIN_BYTES = 256


def is_marked(upload: File) -> bool:
    upload.seek(0)
    return MARK.encode() in upload.read(_WITHIN_BYTES)
