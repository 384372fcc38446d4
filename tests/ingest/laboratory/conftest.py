import pytest

import ingest
from ingest.source import Hints, SourceFile


@pytest.fixture(scope="session")
def survey():
    """survey(bytes or {name: bytes or path}, **hints) -> {name: trace}, whatever they lack."""

    def survey_files(files, **hints):
        named = files if isinstance(files, dict) else {"record.bin": files}
        sources = [SourceFile(name, content) for name, content in named.items()]
        return {trace.name: trace for trace in ingest.survey(sources, Hints(**hints))}

    return survey_files
