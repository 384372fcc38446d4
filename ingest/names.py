"""The names by which a structure may call a one-channel file."""

from pathlib import PurePosixPath


def file_names(source: str) -> tuple[str, ...]:
    """The file's name without its folders or zip, then the same without its extension."""
    path = PurePosixPath(source.replace("\\", "/"))
    return tuple(dict.fromkeys((path.name, path.stem)))


def extension(source: str) -> str:
    return PurePosixPath(source).suffix.casefold()
