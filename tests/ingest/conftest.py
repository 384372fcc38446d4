import pytest

import ingest
from ingest.source import Hints, SourceFile


@pytest.fixture(scope="session")
def read():
    """read(text or bytes or {name: content}, **hints) -> traces."""

    def read_files(files, **hints):
        named = files if isinstance(files, dict) else {"record.csv": files}
        sources = [
            SourceFile(name, content.encode() if isinstance(content, str) else content)
            for name, content in named.items()
        ]
        return ingest.read(sources, Hints(**hints))

    return read_files
