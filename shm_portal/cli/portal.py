"""The commands that need the database. Django is imported late, to keep the others quick."""

import secrets
import sys
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

import typer

from domain.errors import InputError

AgencyName = Annotated[str, typer.Argument(metavar="AGENCY", help="Made if it does not exist.")]
RoleName = Literal["viewer", "inspector", "engineer", "admin"]


def serve(
    demo: Annotated[
        bool, typer.Option("--demo", help="Load a simulated town and its earthquake.")
    ] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On localhost.")] = 8000,
) -> None:
    """Run the web server, the workers and the scheduler."""
    from shm_portal.datadir import served_alone
    from shm_portal.server.setup import configure, migrate
    from shm_portal.server.supervisor import require_free

    require_free(port)
    configure()
    with served_alone():
        migrate()
        from shm_portal.server.serve import serve as run

        run(port, demo)


def token(
    agency: AgencyName,
    role: Annotated[RoleName | None, typer.Option(help="The default is engineer.")] = None,
    name: Annotated[str | None, typer.Option(help="What the history calls it.")] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="It changes nothing.")] = False,
    logger: Annotated[
        str | None, typer.Option(metavar="SLUG", help="It only sends this structure's data.")
    ] = None,
    days: Annotated[
        int | None,
        typer.Option(min=1, max=3650, help="Until it expires: 365, or never for a logger."),
    ] = None,
    no_expiry: Annotated[bool, typer.Option("--no-expiry", help="It never expires.")] = False,
) -> None:
    """Print a new API token for an agency."""
    if days and no_expiry:
        raise InputError("--days", "it cannot go with --no-expiry")
    if logger is not None and (role or read_only):
        raise InputError("--logger", "it cannot go with --role or --read-only")
    _open_database()
    from shm_portal.agencies import tokens
    from shm_portal.agencies.accounts import agency_named

    holder = agency_named(agency)
    expiry: tokens.Expiry = None if no_expiry else "usual"
    if days:
        expiry = datetime.now(UTC) + timedelta(days=days)
    if logger is None:
        role = role or "engineer"
        name = name or f"Command line, {role}"
        made, secret = tokens.issue(holder, None, name, role, read_only, expiry)
    elif structure := holder.structures.filter(slug=logger).first():
        name = name or f"Logger of {logger}"
        made, secret = tokens.issue(holder, None, name, expires_at=expiry, structure=structure)
    else:
        raise InputError("--logger", f"{holder} has no structure with the short name {logger}")
    print(secret)
    if made.expires_at and sys.stderr.isatty():
        advice = "" if logger else " For a logger, use --logger: its token does not expire."
        print(f"It expires on {made.expires_at:%Y-%m-%d}.{advice}", file=sys.stderr)


def login(
    agency: AgencyName,
    username: Annotated[str, typer.Argument(help="Made if it does not exist.")],
    role: Annotated[RoleName | None, typer.Option(help="A new user is an admin.")] = None,
) -> None:
    """Make a login for an agency, or give an existing one a new password and reactivate it."""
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
