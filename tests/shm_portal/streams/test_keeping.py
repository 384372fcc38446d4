from types import SimpleNamespace

import numpy as np
import pytest
from django.db import connection
from django.urls import reverse

from shm_portal.agencies.models import Role
from shm_portal.audit.models import Entry
from shm_portal.series import collecting
from shm_portal.streams import blocks, disk, retention, upkeep
from shm_portal.streams.models import Block, Station
from tests.support.fixtures import api_client
from tests.support.members import member

DAY_S = 86_400
GB = 10**9
WEATHER = {"name": "air", "height_m": 3, "quantity": "temperature"}


@pytest.fixture
def admin(agency):
    return member(agency, "admin", Role.ADMIN, email="admin@example.org")


@pytest.fixture
def leave(monkeypatch):
    """Has the disk checked with so many bytes free."""

    def leave(free_bytes):
        monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=free_bytes))
        return disk.check()

    monkeypatch.setattr(disk, "_reusable_bytes", lambda stored_bytes: 0)  # other tests' room
    monkeypatch.setitem(connection.settings_dict, "HOST", "localhost")
    return leave


def scan(logger, until_s=10_000):
    head = blocks.head_of(logger.structure)
    blocks.mark_scanned({logger.structure.pk: (head.serial, logger.at(until_s))})


def tidy_after(logger, seconds):
    logger.now_s += seconds
    upkeep.tidy(rest=0)
    held_bytes = sum(map(len, Block.objects.values_list("values", flat=True)))
    assert Station.objects.get().stored_bytes == held_bytes


def recorded_s(logger):
    return logger.read()["roof"].recorded / 100


def test_by_default_old_blocks_are_packed_and_no_sample_changes(logger):
    logger.live(0, 100, every_s=5)
    logger.live(110, 130)
    before = logger.read()
    tidy_after(logger, 1000)
    assert Block.objects.count() == 22  # as the consumer has not seen them
    scan(logger)
    tidy_after(logger, 9000 * DAY_S)
    assert Block.objects.count() == 3 and not blocks.arrived({logger.structure.pk: 0})
    for name, trace in logger.read().items():
        assert trace.start == before[name].start
        np.testing.assert_array_equal(trace.values, before[name].values)
    assert logger.push(55, {"roof": before["roof"].values[5500:6500]}).json()["repeated"] == 1000


def test_dropping_spares_events_weather_and_what_has_not_been_searched(logger, admin):
    logger.describe([*logger.structure.describe().channels, WEATHER])
    retention.set_policy(retention.Policy(drop_after_days=2), admin)
    logger.live(0, 300, every_s=60)
    logger.push(0, {"air": [20, 21]}, unit="degC", rate_hz=0.1)
    blocks.keep(logger.structure.pk, logger.at(70), logger.at(100))
    scan(logger, until_s=540)  # so an event may yet reach back to 240 s
    logger.push(-100, {"roof": np.ones(100)})  # late, and not yet seen
    tidy_after(logger, DAY_S)
    assert recorded_s(logger) == 301
    tidy_after(logger, 2 * DAY_S)
    assert recorded_s(logger) == 1 + 60 + 60
    assert logger.read(60, 120)["roof"].recorded == 6000 and logger.read()["air"].recorded == 2


@pytest.mark.parametrize("is_collected", [True, False])
def test_dropping_waits_a_month_for_hourly_means(logger, admin, is_collected):
    logger.describe([*logger.structure.describe().channels, WEATHER])
    collecting.catch_up(logger.structure)
    retention.set_policy(retention.Policy(drop_after_days=1), admin)
    logger.live(0, 60, every_s=60)
    scan(logger, until_s=900)
    tidy_after(logger, 3 * DAY_S)
    assert Block.objects.exists()
    if is_collected:
        collecting.catch_up(logger.structure)
    tidy_after(logger, 0 if is_collected else 29 * DAY_S)
    assert not Block.objects.exists()


def test_thinning_keeps_slow_motion_in_time_and_folds_nothing_into_it(logger, admin):
    retention.set_policy(retention.Policy(thin_after_days=1), admin)
    time_s = np.arange(18_000) / 100
    sway, hum = np.sin(2 * np.pi * 7.3 * time_s), np.sin(2 * np.pi * 10.5 * time_s)
    roof = np.where((time_s >= 20) & (time_s < 21), np.nan, sway)
    logger.live(0, 180, {"base": 9.8 + hum, "roof": roof}, every_s=30)
    blocks.keep(logger.structure.pk, logger.at(130), logger.at(140))
    scan(logger)
    tidy_after(logger, 2 * DAY_S)
    thinned = logger.read(0, 120)
    assert thinned["roof"].rate_hz == 20 and thinned["roof"].recorded == 119 * 20
    away_from_ends = slice(25 * 20, 115 * 20)
    assert np.abs(thinned["roof"].values - sway[:12_000:5])[away_from_ends].max() < 1e-3
    assert np.abs(thinned["base"].values - 9.8)[away_from_ends].max() < 2e-4
    np.testing.assert_allclose(logger.read(120, 180)["roof"].values, sway[12_000:], atol=1e-7)


def test_an_admin_sets_retention_and_the_history_says_so(agency, admin, client):
    api = api_client(agency, Role.ADMIN)
    wrong = api.put("/api/v1/retention/", {"thin_after_days": 9, "drop_after_days": 9}, "json")
    assert "thinned sooner" in wrong.json()["detail"]
    client.force_login(admin)
    assert client.post(reverse("retention"), {"drop_after_days": 90}).status_code == 302
    assert api.get("/api/v1/retention/").json()["drop_after_days"] == 90
    entry = Entry.objects.get(action="agency.retention")
    assert entry.user == admin
    assert entry.changes == [{"field": "drop_after_days", "before": None, "after": 90}]


def test_admins_are_warned_a_month_ahead_unless_retention_will_cope(
    logger, admin, leave, client, settings, mailoutbox
):
    settings.CAN_SEND_EMAIL = True
    logger.live(0, 10)
    day_bytes = 2 * 100 * 4 * DAY_S * 1.05
    assert leave(GB + 40 * day_bytes).level == "ok"
    low = leave(round(GB + 20.325 * day_bytes))
    assert (low.level, low.days_left) == ("low", pytest.approx(20.2))
    for _ in range(2):
        disk.tell_admins()
    (mail,) = mailoutbox
    assert mail.to == ["admin@example.org"] and "in about 20 days" in mail.body
    for user, is_told in ((admin, True), (logger.owner, False)):
        client.force_login(user)
        assert ("will fill the disk" in client.get("/").text) == is_told
    retention.set_policy(retention.Policy(thin_after_days=10), admin)
    assert disk.check().days_left == pytest.approx(10 + 5 * 10.2, abs=0.1)
    retention.set_policy(retention.Policy(drop_after_days=20), admin)
    assert disk.check().days_left is None
    leave(GB)
    disk.tell_admins()
    assert len(mailoutbox) == 2 and "disk is full" in client.get("/").text


def test_on_a_full_disk_events_stay_and_nothing_else_is_acknowledged(logger, leave):
    logger.live(0, 10)
    assert leave(GB).level == "full"
    sent = logger.live(10, 60)
    assert (logger.last.status_code, logger.last.json()["code"]) == (507, "disk_full")
    assert len(blocks.arrived({logger.structure.pk: 1})[logger.structure.pk]) == 5
    blocks.keep(logger.structure.pk, logger.at(22), logger.at(38))
    tidy_after(logger, 1000)
    assert recorded_s(logger) == 60  # until the consumer has searched it

    leave(100 * GB)
    assert logger.push(55, {name: each[4500:] for name, each in sent.items()}).status_code == 200
    scan(logger)
    tidy_after(logger, 1000)
    assert recorded_s(logger) == 10 + 20 + 10  # from before, the event, and what came again

    assert leave(GB // 10).level == "exhausted"
    assert logger.push(60, {"roof": [1]}).status_code == 507 and recorded_s(logger) == 40


def test_a_database_elsewhere_is_judged_by_the_size_given_for_it(logger, settings, monkeypatch):
    logger.live(0, 10)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1000 * GB))
    if connection.vendor == "postgresql":
        monkeypatch.setitem(connection.settings_dict, "HOST", "database.example.org")  # not dialled
        assert "SHM_DATABASE_GB" in disk.warning(disk.check())
    settings.DATABASE_GB = 2
    assert 0.8 * GB < disk.check().room_bytes < GB
