import gc
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest_plugins = ["tests.support.fixtures"]
gc.set_threshold(50_000)

COSTLY_FIXTURES = ("portal", "deployment_stack", "blank", "s3")
SERVERS = pytest.StashKey()  # that stop after this test


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("SHM_REAL_DATA")
    if not folder:
        pytest.skip("needs the public records: set SHM_REAL_DATA to their folder")
    return Path(folder)


@pytest.fixture(scope="session")
def while_needed(request):
    """Enters a server's context until the last test of that fixture, since an idle one polls."""
    with ExitStack() as session_end:

        def while_needed(fixture_name, context):
            *_, last = (item for item in request.session.items if fixture_name in item.fixturenames)
            held = last.stash[SERVERS] = session_end.enter_context(ExitStack())
            return held.enter_context(context)

        yield while_needed


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    with item.stash.get(SERVERS, ExitStack()):
        return (yield)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")
    parser.addoption("--thorough", action="store_true", help="add the slow searches and studies")


@pytest.fixture(scope="session")
def is_thorough(pytestconfig):
    return pytestconfig.getoption("--thorough")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]
    # A file's tests go to one process, and so do all that share a server, so it starts once.
    for item in items:
        shared = (name for name in COSTLY_FIXTURES if name in item.fixturenames)
        group = next(shared, item.nodeid.partition("::")[0])
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every library


def pytest_sessionfinish(session):
    if hasattr(session.config, "workerinput"):  # only the process that gathers results can tell
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\nWith --no-skips, a skipped test fails the run.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
