import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SHM_REAL_DATA")
    if not folder:
        pytest.skip("needs the public records: set SHM_REAL_DATA to their folder")
    return Path(folder)
