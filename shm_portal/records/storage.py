import os
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage


class DurableStorage(FileSystemStorage):
    """Has each file on the disk before the upload is acknowledged, as power may be failing."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        name = super().save(name, content, max_length)
        with Path(self.path(name)).open("r+b") as file:
            os.fsync(file.fileno())
        return name
