"""The commands that need the database. Django is imported late, to keep the others quick."""

import secrets
from typing import Annotated, Literal

import typer

AgencyName = Annotated[str, typer.Argument(metavar="AGENCY", help="Made if it does not exist.")]
RoleName = Literal["viewer", "inspector", "engineer", "admin"]


def serve(
    demo: Annotated[
        bool, typer.Option("--demo", help="Load a dozen simulated structures.")
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On localhost.")] = 8000,
) -> None:
    """Run the web server, the workers and the scheduler."""
    from shm_portal.server.supervisor import require_free

    require_free(port)
    _open_database()
    from shm_portal.server.serve import serve as run

    run(port, demo)


def token(
    agency: AgencyName,
    role: Annotated[RoleName, typer.Option(help="Engineers and admins may write.")] = "engineer",
) -> None:
    """Print a new API token for an agency."""
    _open_database()
    from shm_portal.agencies.accounts import agency_named, issue_token
    from shm_portal.agencies.models import Role

    print(issue_token(agency_named(agency), Role(role)))


def login(
    agency: AgencyName,
    username: Annotated[str, typer.Argument(help="Made if it does not exist.")],
    role: Annotated[RoleName | None, typer.Option(help="A new user is an admin.")] = None,
) -> None:
    """Make a login for an agency, or give an existing one a new password."""
    _open_database()
    from shm_portal.agencies.accounts import agency_named, set_login
    from shm_portal.agencies.models import Role
    from shm_portal.server.serve import login_lines

    password = secrets.token_hex(10)
    user = set_login(agency_named(agency), username, password, Role(role) if role else None)
    print(login_lines(user, password))


def _open_database() -> None:
    from shm_portal.server.setup import configure, migrate

    configure()
    migrate()
