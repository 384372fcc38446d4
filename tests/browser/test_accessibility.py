"""axe-core on the main pages, or with --thorough on all. test_api_docs.py has the API's page."""

from datetime import timedelta

from axe_playwright_python.sync_playwright import Axe
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from ingest.source import Hints
from shm_portal.agencies.models import Role
from shm_portal.assessments import history
from shm_portal.explanations import asking
from shm_portal.triage import actions, inspecting
from tests.support.inspecting import signed
from tests.support.shaking import MODERATE, record_csv
from tests.support.world import build_world, routes

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
WITHOUT_LOGIN = {"login", "join", "password-reset", "password-reset-confirm"}
MAIN = {"portfolio", "earthquake", "structure", "assessment", "alerts", "inspections"}
MAIN |= {"inspection", "inspection-placard", "login"}
DRAWN_BY_SCRIPT = {"assessment": "#timeline .main-svg", "record-signals": ".main-svg"}
DRAWN_BY_SCRIPT |= {"diagnostics": "#network .main-svg", "live": ".peak:not(:empty)"}
NEVER_SERIOUS = {"region": {"enabled": False}}  # and slow
OF_COLOUR = {"runOnly": ["color-contrast", "link-in-text-block"]}
FRAME = [".skip", ".masthead", "body > footer"]  # the same on every page, so checked on MAIN's
FINDINGS = """async ([options, exclude]) => {
    const {violations} = await axe.run(
        {exclude}, {...options, preload: false, resultTypes: ["violations"]});
    return violations.filter(({impact}) => ["serious", "critical"].includes(impact)).map(
        ({id, nodes}) => `${id} (${nodes.length}): ${nodes[0].target} ${nodes[0].failureSummary}`)
}"""


def findings(page, options=None, but=()):
    return page.evaluate(FINDINGS, [options or {"rules": NEVER_SERIOUS}, list(but)])


def with_axe(page):
    page.add_init_script(Axe().axe_script)
    return page


def other_states(world, run_jobs):
    """Routes again, for objects in the states that give them other parts."""
    hall, admin = world.agency.structures.get(slug=world.ids["slug"]), world.people[Role.ADMIN]

    def upload(content):
        return actions.upload(hall, [SimpleUploadedFile("a.csv", content)], Hints(), admin)

    modelled = upload(record_csv(MODERATE, start=timezone.now() - timedelta(minutes=5)))
    unmapped = upload(record_csv(MODERATE, unit=None).replace(b"base,roof", b"Base X,Top X"))
    run_jobs()
    world.ids["assessment_id"] = history.worst_current(modelled).pk
    asking.ask(history.worst_current(modelled))
    run_jobs()
    annex = world.agency.structures.get(slug=world.spare["slug"])
    drill = world.agency.earthquakes.get(is_drill=True)
    placards = [signed(annex, "moderate"), signed(annex, "none", earthquake=drill)]
    form = inspecting.start(hall, admin)
    return [
        *(("inspection-placard", {"inspection_id": each.pk}) for each in placards),
        ("earthquake", world.drill_ids),
        ("inspection", {"inspection_id": form.pk}),
        ("record-overview", {"record_id": unmapped.pk}),
        ("record", {"record_id": upload(b"still queued").pk}),
    ]


def pages(world, again):
    """(route, address) for all that answers a GET with HTML, once for each place it leads to."""
    found, client, anonymous = {}, Client(), Client()
    client.force_login(world.people[Role.ADMIN])
    names = [name for name, route in routes().items() if not route.is_api and name != "metrics"]
    for name, ids in [(name, {}) for name in names if not name.endswith("-report")] + again:
        address = world.address(name, **ids)
        answer = (anonymous if name in WITHOUT_LOGIN else client).get(address, follow=True)
        assert answer.status_code in (200, 405), name
        if answer.status_code == 200 and answer["Content-Type"].startswith("text/html"):
            match = answer.resolver_match
            found.setdefault(answer.request["PATH_INFO"], (match.view_name, address))
    return found.values()


def test_no_page_has_a_serious_finding(live_page, run_jobs, is_thorough):
    world = build_world()
    visits = pages(world, other_states(world, run_jobs))
    names = [name for name, _ in visits]
    assert {*names} >= MAIN | WITHOUT_LOGIN | DRAWN_BY_SCRIPT.keys()
    assert names.count("inspection-placard") == 3
    member, stranger = (
        with_axe(live_page(user, viewport=DESK)) for user in (world.people[Role.ADMIN], None)
    )

    faults = []
    for name, address in visits if is_thorough else (each for each in visits if each[0] in MAIN):
        page = stranger if name in WITHOUT_LOGIN else member
        assert page.goto(address).ok
        if name in DRAWN_BY_SCRIPT:
            page.locator(DRAWN_BY_SCRIPT[name]).first.wait_for()
        page.evaluate("document.querySelectorAll('details').forEach((one) => one.open = true)")
        found = findings(page, but=() if name in MAIN else FRAME)
        faults += [f"{name}: {finding}" for finding in found]
        if name in MAIN:
            page.emulate_media(color_scheme="dark")
            faults += [f"{name}, dark: {finding}" for finding in findings(page, OF_COLOUR)]
            page.emulate_media(color_scheme="light")
            page.set_viewport_size(PHONE)
            faults += [f"{name}, phone: {finding}" for finding in findings(page)]
            page.set_viewport_size(DESK)
    assert not faults, "\n".join(faults)


def test_the_check_sees_a_fault(new_page):
    page = with_axe(new_page(None))
    page.goto('data:text/html,<html lang="en"><main><input></main>')
    for but in ((), FRAME):
        found = findings(page, but=but)
        assert [finding.split()[0] for finding in found] == ["document-title", "label"]
