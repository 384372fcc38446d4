from functools import partial

import pytest

from inference.novelty.fitting import fit
from tests.support.everyday import Site


@pytest.fixture(autouse=True)
def lines_only(monkeypatch):
    """The cracks are linear in the temperature, so trying MLPs would only take time."""
    monkeypatch.setattr("shm_portal.everyday.fitting.fit", partial(fit, mlp=False))


@pytest.fixture
def site(structure, owner):
    return Site(structure, owner, days=60)


@pytest.fixture
def changed(site):
    """Healthy for 20 days, and the crack opens on day 40. It has been read up to day 45."""
    site.shift("crack", 40)
    site.send(45)
    site.choose(0, 20)
    return site
