"""An inspection's photos, from upload to storage and back."""

import hashlib
import threading
import uuid
from collections.abc import Iterable
from io import BytesIO

import pi_heif
from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404
from PIL import Image, ImageOps

from domain.errors import InputError
from shm_portal.inspections.models import Photo
from shm_portal.records.text import storable

pi_heif.register_heif_opener()

MAX_PHOTOS = 40  # of one inspection
MAX_BYTES = 30 << 20
MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "HEIF", "PNG", "WEBP")
SIDES_PX = {"preview": 1600, "thumbnail": 400}
VERSIONS = ("original", "preview", "thumbnail")

# Only a JPEG can be decoded at a reduced size, so the others take up to 600 MB each.
_decoding = threading.Semaphore(2)


def keep(upload: File) -> Photo:
    """Stores it, and returns a row that is not yet saved. Its name and type are not trusted."""
    name = storable(upload.name or "photo")[-255:]
    if upload.size > MAX_BYTES:
        raise InputError(name, f"a photo may be {MAX_BYTES >> 20} MB at most")
    upload.seek(0)
    original = upload.read()
    with _decoding:
        contents = {"original": original, **_reduced(name, original)}
    photo = Photo(name=name, sha256=hashlib.sha256(original).hexdigest(), size_bytes=len(original))
    try:
        for version, content in contents.items():
            place = uuid.uuid4().hex
            path = default_storage.save(f"photos/{place[:2]}/{place}", ContentFile(content))
            setattr(photo, version, path)
    except OSError:
        discard([photo])
        raise
    return photo


def discard(photos: Iterable[Photo]) -> None:
    for photo in photos:
        for version in VERSIONS:
            getattr(photo, version).delete(save=False)


def download(photo: Photo, version: str) -> FileResponse:
    """A browser shows only the JPEGs that were made here, and never an upload."""
    if version not in VERSIONS:
        raise Http404
    is_original = version == "original"
    return FileResponse(
        getattr(photo, version).open("rb"),
        as_attachment=is_original,
        filename=photo.name if is_original else f"{version}.jpg",
        content_type="application/octet-stream" if is_original else "image/jpeg",
    )


def _reduced(name: str, original: bytes) -> dict[str, bytes]:
    too_large = InputError(name, f"a photo may have {MAX_PIXELS // 10**6} megapixels at most")
    try:
        with Image.open(BytesIO(original), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            upright = _upright(image, max(SIDES_PX.values()))
    except Image.DecompressionBombError:
        raise too_large from None
    except Image.UnidentifiedImageError:
        raise InputError(name, "it is not a JPEG, HEIC, PNG or WebP image") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise InputError(name, "the image is damaged or cut off") from None
    reduced = {}
    for version, side_px in SIDES_PX.items():
        upright.thumbnail((side_px, side_px))
        upright.save(content := BytesIO(), "JPEG", quality=85)
        reduced[version] = content.getvalue()
    return reduced


def _upright(image: Image.Image, side_px: int) -> Image.Image:
    """On white, since a sketch may be black lines on nothing."""
    scale = min(1, side_px / max(image.size))
    image.draft("RGB", (max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    if image.mode == "I;16":
        image = image.point(lambda value: value / 256).convert("L")
    elif image.mode in ("1", "P"):
        image = image.convert("RGBA")
    image.thumbnail((side_px, side_px))
    turned = ImageOps.exif_transpose(image).convert("RGBA")
    flat = Image.new("RGB", turned.size, "white")
    flat.paste(turned, mask=turned)
    return flat
