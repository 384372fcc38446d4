import sys

import pytest

from tests.support.portal import has_services


@pytest.fixture(scope="session")
def deployment_stack(tmp_path_factory, while_needed):
    """The services of docker-compose.yml, started once, with their own PostgreSQL and Redis."""
    if not has_services() or sys.platform != "linux":
        pytest.skip("needs Linux, PostgreSQL and Redis: set DATABASE_URL and REDIS_URL")
    from tests.support.stacks import services_stack

    return while_needed("deployment_stack", services_stack(tmp_path_factory.mktemp("deployment")))


@pytest.fixture(scope="session")
def deployment(deployment_stack):
    return deployment_stack.portal
