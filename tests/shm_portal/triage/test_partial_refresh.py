"""A change to an earthquake refreshes few states, from little history. It must lose nothing."""

from datetime import UTC, datetime, timedelta
from random import Random
from uuid import UUID

from domain.earthquake import Details, ended_by
from domain.windows import Kind
from shm_portal.alerts.models import Alert
from shm_portal.assessments.models import Assessment, LastingChange
from shm_portal.earthquakes.models import Earthquake
from shm_portal.inspections.models import Inspection, Repair, Status
from shm_portal.live.models import Outage
from shm_portal.records.models import Record, Window
from shm_portal.streams.models import Station
from shm_portal.structures import store
from shm_portal.structures.models import Structure
from shm_portal.triage import grouping, spreading, states
from shm_portal.triage.models import Exposure, StructureState
from tests.support.shaking import building

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)
STRUCTURES = 60
SHOCKS_MIN = (0, 2, 20, 22, 40, 42)  # in pairs, so that one record may hold two
USUAL_VERDICT = {
    **{"damage_class": "none", "shaking_m_s2": 2.0, "signal_lost": False, "doubtful": False},
    **{"strongest_s": 10, "files": [], "hints": {}, "frequencies": []},
}


def at(minutes):
    return NOW - timedelta(hours=1) + timedelta(minutes=minutes)


class Night:
    """Random histories, so crowded into an hour that their times meet in every order."""

    def __init__(self, owner, seed):
        self.owner, self.random, self.rows = owner, Random(seed), []
        self.shocks = [self.earthquake(minutes) for minutes in SHOCKS_MIN]
        self.mistake = self.earthquake(50, is_described=True)
        pairs = [(Structure(agency=owner.agency), building(f"s{n}")) for n in range(STRUCTURES)]
        store.write_all(pairs, None)
        Structure.objects.update(created_at=at(-1000))
        for structure, _ in pairs[3:]:
            self.add_history(structure)
        self.add_rare_histories(*(structure for structure, _ in pairs[:3]))
        uploads = [(row, row.uploaded_at) for row in self.rows if isinstance(row, Record)]
        for model in dict.fromkeys([Record, Window, *map(type, self.rows)]):
            model.objects.bulk_create(row for row in self.rows if type(row) is model)
        for record, uploaded_at in uploads:
            record.uploaded_at = uploaded_at
        Record.objects.bulk_update([record for record, _ in uploads], ["uploaded_at"])

    def earthquake(self, minutes, **more):
        fields = {"id": UUID(int=self.random.getrandbits(128)), "start": at(minutes), **more}
        return Earthquake.objects.create(agency=self.owner.agency, is_dated=True, **fields)

    def chance(self, share):
        return self.random.random() < share

    def moment(self):
        return at(self.random.choice(SHOCKS_MIN) + self.random.choice([1, 2.9, 4, 4.9, 10]))

    def add_rare_histories(self, holding, placed, cut_off):
        """Each is inspected within minutes of a shock."""
        first, second, third = self.shocks[:3]
        self.add_verdict(holding, first, duration_s=160)
        self.add_estimate(holding, second, 3.0)
        self.add_estimate(holding, third, 1.0)
        self.add_inspection(holding, "none", at(2.9))
        self.add_verdict(placed, third, delay_s=900, is_placed=True, damage_class="severe")
        self.add_inspection(placed, "none", at(22.5))
        outage = {"start": at(-1), "end": at(2), "doubted_until": NOW}
        self.rows += [Station(structure=cut_off), Outage(structure=cut_off, **outage)]
        self.add_verdict(cut_off, first)  # from within the outage, which therefore hides nothing
        self.add_inspection(cut_off, "none", at(1))
        self.add_verdict(cut_off, third, is_placed=True)

    def add_history(self, structure):
        own, pick = {"structure": structure}, self.random.choice
        for earthquake in self.shocks:
            if self.chance(0.6):
                self.add_verdict(
                    structure,
                    earthquake,
                    duration_s=pick([40, 160]),
                    delay_s=pick([0, 0, 0, 900]),
                    is_dated=self.chance(0.9),
                    is_placed=self.chance(0.15),
                    damage_class=pick(["none"] * 6 + ["minor", "severe", "unknown"]),
                    shaking_m_s2=pick([0.1, 2.0]) + self.random.random() / 10,
                    signal_lost=self.chance(0.05),
                    doubtful=self.chance(0.1),
                )
        for earthquake in (*self.shocks, self.mistake):
            if self.chance(0.2):
                self.add_estimate(structure, earthquake, pick([0.1, 3.0]))
        for _ in range(pick(range(4))):
            found = pick(["none", "none", "minor", "unknown"])
            self.add_inspection(structure, found, self.moment())
        if self.chance(0.1):
            repair = {"repaired_at": self.moment(), "recorded_by": self.owner}
            self.rows.append(Repair(**own, **repair, damage_class="none"))
        if self.chance(0.2):
            start = self.random.choice(self.shocks).start
            drop = {"first_shock": start, "last_shock": start, "counts_at": self.moment()}
            self.rows.append(LastingChange(**own, **drop, reason="It stays down.", revision=0))
        if self.chance(0.3):
            start, end = sorted([self.moment(), self.moment()])
            self.rows += [Station(**own), Outage(**own, start=start, end=end, doubted_until=NOW)]

    def add_estimate(self, structure, earthquake, peak_m_s2):
        estimate = {"estimate_m_s2": peak_m_s2, "source": "nearby"}
        self.rows.append(Exposure(structure=structure, earthquake=earthquake, **estimate))

    def add_inspection(self, structure, damage_class, counts_at):
        found = {"damage_class": damage_class, "counts_at": counts_at, "status": Status.SIGNED}
        people = {"assignee": self.owner, "assigned_by": self.owner}
        self.rows.append(Inspection(structure=structure, **found, **people))

    def add_verdict(
        self,
        structure,
        earthquake,
        duration_s=40,
        delay_s=0,
        is_dated=True,
        is_placed=False,
        **said,
    ):
        uploaded_at = earthquake.start + timedelta(seconds=duration_s + delay_s)
        start = earthquake.start if is_dated else None
        record = Record(structure=structure, digest=str(earthquake.pk), size_bytes=1)
        record.status, record.uploaded_at = Record.Status.DONE, uploaded_at
        window = Window(record=record, kind=Kind.EARTHQUAKE, start=start, duration_s=duration_s)
        window.earthquake, window.is_placed_by_hand = earthquake, is_placed
        window.ended_by = ended_by(start, duration_s, uploaded_at)
        verdict = Assessment(window=window, damage=self.random.random(), **USUAL_VERDICT | said)
        self.rows += [record, window, verdict]

    def changes(self):
        first, second, third, fourth, fifth, sixth = self.shocks
        for earthquake, minutes in ((first, 1), (third, -2), (fifth, -1)):
            start = earthquake.start + timedelta(minutes=minutes)
            yield grouping.describe, earthquake, Details(start=start)
        yield grouping.dismiss, self.mistake
        late = Window.objects.filter(earthquake=fifth).select_related("record__structure")
        yield grouping.move, list(late)[::2], third
        yield grouping.merge, second, first
        yield grouping.merge, sixth, fourth
        yield (lambda _: spreading.spread(fourth),)


def stored():
    tables = (StructureState, Exposure, Alert)
    return [row for model in tables for row in model.objects.order_by("pk").values()]


def test_a_full_refresh_finds_nothing_left_to_do(owner, time_machine, seed=0):
    time_machine.move_to(NOW, tick=False)
    night = Night(owner, seed)
    everyone = list(Structure.objects.prefetch_related("channels"))
    states.refresh_locked(everyone, user=owner)
    for change, *arguments in night.changes():
        change(*arguments, owner)
        partly = stored()
        states.refresh_locked(everyone, user=owner)
        for fully, row in zip(stored(), partly, strict=True):
            assert row == fully, change
