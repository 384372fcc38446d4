"""What people must be told when a structure's state is worked out anew, and what they know."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from uuid import UUID, uuid5

from domain.damage import GRADES, DamageClass
from domain.state import Basis, Outcome, State, Urgency, deciding_outcome

NEWS_FOR = timedelta(hours=72)  # what happened longer ago wakes no one
STUCK_TOGETHER = timedelta(hours=1)  # a logger that is set up wrongly fails with every upload
UNDATED = "The record is undated, so it may be of an earlier earthquake."
NAMESPACE = UUID("6f0c1c52-3b0e-4a5f-9d55-0d3f6a1be7a4")


class Kind(StrEnum):
    RISE = "rise"
    SHAKEN = "shaken"
    UNASSESSED = "unassessed"
    SILENT = "silent"
    CHANGED = "changed"  # see domain.departures
    LOWERED = "lowered"  # corrects a rise, so it goes to whoever was told of that
    CONFIRMED = "confirmed"  # final damage, no worse than the provisional class that it replaces


CHOSEN_KINDS = (Kind.RISE, Kind.SHAKEN, Kind.UNASSESSED, Kind.SILENT, Kind.CHANGED)
DAMAGE_KINDS = (Kind.RISE, Kind.CONFIRMED)
VERDICT_KINDS = (*DAMAGE_KINDS, Kind.LOWERED)


@dataclass(frozen=True)
class Notice:
    id: UUID
    kind: Kind
    basis: Basis
    damage_class: DamageClass  # the structure's, when this was raised
    class_before: DamageClass
    urgency: Urgency
    score: float
    reason: str
    happened_at: datetime
    wakes: bool  # otherwise it is only listed
    is_undated: bool = False  # so `happened_at` is its record's upload
    provisional_class: str = ""  # the one that it gives the last word on
    earthquake_id: UUID | None = None
    record_id: UUID | None = None
    assessment_id: UUID | None = None
    alarm_id: UUID | None = None
    series: Sequence[str] = ()  # of that alarm
    ended_at: datetime | None = None  # when it stopped being true
    ended_by_id: UUID | None = None  # the notice that says so, if one does

    @property
    def is_provisional(self) -> bool:
        return self.basis == Basis.PROVISIONAL and self.kind in VERDICT_KINDS


def grade_of(damage_class: str) -> int:
    """0 unless it is damaged."""
    return GRADES.index(DamageClass(damage_class)) if damage_class in GRADES else 0


def is_wanted(
    kinds: Sequence[str], least_class: str, kind: str, damage_class: str, class_before: str
) -> bool:
    """The least class never holds back a lack of data, behind which any damage may hide."""
    kind = Kind.RISE if kind == Kind.CONFIRMED else kind
    if kind not in (Kind.RISE, Kind.SHAKEN):
        return kind in kinds
    # A rise stands in for the notice that a damaged structure was shaken again.
    is_chosen = kind in kinds or (Kind.SHAKEN in kinds and grade_of(class_before) > 0)
    return is_chosen and max(grade_of(damage_class), 1) >= grade_of(least_class)


@dataclass(frozen=True)
class Change:
    """One structure before and after, in the real world or in one drill."""

    subject: str  # names the structure and the drill
    class_before: DamageClass
    was_overdue: bool
    was_in_doubt: bool
    state: State
    due_at: datetime | None  # when its next data is or was due
    now: datetime
    is_revised: bool = False  # by a person, or by assessing the deciding record again
    was_provisional: bool = False

    @property
    def is_eventful(self) -> bool:
        """If not, `news` has nothing to say, whatever was told before."""
        return (
            grade_of(self.class_before) != grade_of(self.state.damage_class)
            or self.was_overdue != self.state.overdue
            or self.was_in_doubt
            or (self.was_provisional and bool(grade_of(self.class_before)))
            or (self.is_revised and bool(grade_of(self.class_before) or self.state.ruling))
            or any(self._may_raise(causes) for _, causes in self._troubles)
        )

    def news(self, told: Sequence[Notice]) -> list[Notice]:
        """New notices, and earlier ones that have ended or are true again."""
        verdicts = list(self._verdicts([n for n in told if n.kind in VERDICT_KINDS]))
        latest = {n.id: n for n in (*told, *verdicts) if n.kind in VERDICT_KINDS}
        verdicts += self._redated(list(latest.values()))
        rises = [
            n
            for n in {n.id: n for n in (*told, *verdicts)}.values()
            if n.kind in DAMAGE_KINDS and n.wakes and not (n.is_provisional and n.ended_at)
        ]
        others = [notice for notice in told if notice.kind not in (*VERDICT_KINDS, Kind.CHANGED)]
        return [
            *verdicts,
            *self._overdue([notice for notice in others if notice.basis == Basis.OVERDUE]),
            *self._lasting([notice for notice in others if notice.basis != Basis.OVERDUE], rises),
        ]

    def _verdicts(self, told: Sequence[Notice]) -> Iterator[Notice]:
        # The class moves once, in one transaction, however often its cause is sent or assessed.
        # Counting tells a verdict that was withdrawn and restored from its first coming.
        present = self.state.damage_class
        awaited = [n for n in told if n.is_provisional and not n.ended_at]
        foretold = max((n.damage_class for n in awaited), key=grade_of, default="")
        befores = (n.class_before for n in awaited if n.kind == Kind.RISE)
        before = min(befores, key=grade_of, default=DamageClass.UNKNOWN)
        if awaited and not self.state.is_provisional and grade_of(present) > grade_of(before):
            is_raised = grade_of(present) > grade_of(foretold)
            final = self._damage(Kind.RISE if is_raised else Kind.CONFIRMED, told)
            wakes = final.wakes or any(notice.wakes for notice in awaited)
            yield replace(final, class_before=before, provisional_class=foretold, wakes=wakes)
            yield from (replace(n, ended_at=self.now, ended_by_id=final.id) for n in awaited)
        elif grade_of(present) > grade_of(self.class_before):
            yield self._damage(Kind.RISE, told)
        elif grade_of(present) < grade_of(self.class_before):
            wrong = [
                n for n in told if not n.ended_at and grade_of(n.damage_class) > grade_of(present)
            ]
            if wrong:
                last = max(wrong, key=lambda notice: grade_of(notice.damage_class))
                lowered = replace(
                    self._notice(Kind.LOWERED, self.state.deciding, f"{last.id}"),
                    urgency=Urgency.NONE,
                    happened_at=self.now,
                    is_undated=False,
                    wakes=any(notice.wakes for notice in wrong),
                    provisional_class=last.damage_class if last.is_provisional else "",
                    earthquake_id=last.earthquake_id,
                )
                yield lowered
                yield from (replace(n, ended_at=self.now, ended_by_id=lowered.id) for n in wrong)

    def _damage(self, kind: Kind, told: Sequence[Notice]) -> Notice:
        present = self.state.damage_class
        causes = [
            outcome
            for outcome in self.state.counted
            if outcome.damage_class == present
            and (outcome.basis == Basis.PROVISIONAL) == self.state.is_provisional
        ]
        cause = max(causes, key=self._time_of)
        return self._notice(kind, cause, f"{present}/{_occasion(cause)}/{len(told)}")

    def _redated(self, told: Sequence[Notice]) -> Iterator[Notice]:
        """Damage that was taken for old, and so woke no one, may prove to be tonight's."""
        present = self.state.damage_class
        standing = [n for n in told if not n.ended_at and n.damage_class == present]
        if not grade_of(present) or not standing or any(n.wakes for n in standing):
            return
        causes = [outcome for outcome in self.state.counted if outcome.damage_class == present]
        first = min(causes, key=self._time_of)
        if first.basis == Basis.ASSESSMENT and self._is_news(first):
            silent = [n for n in standing if n.kind in DAMAGE_KINDS]
            before = silent[0].class_before if silent else DamageClass.UNKNOWN
            rise = self._notice(Kind.RISE, first, f"{present}/{_occasion(first)}/{len(told)}")
            yield replace(rise, class_before=before)
            yield from (replace(n, ended_at=self.now) for n in silent)

    def _overdue(self, told: Sequence[Notice]) -> Iterator[Notice]:
        if not self.state.overdue:
            yield from (replace(n, ended_at=self.now) for n in told if not n.ended_at)
        elif not self.was_overdue:
            cause = next(o for o in self.state.counted if o.basis == Basis.OVERDUE)
            since = cause.happened_at or self.due_at or self.now
            notice = self._notice(Kind.SILENT, replace(cause, happened_at=since), since.isoformat())
            yield next((replace(n, ended_at=None) for n in told if n.id == notice.id), notice)

    def _lasting(self, told: Sequence[Notice], rises: Sequence[Notice]) -> Iterator[Notice]:
        """Each is told once, even if it lapses for a while, as during a re-assessment."""
        known: dict[object, list[Notice]] = defaultdict(list)
        for notice in told:
            for trace in _traces(notice):
                known[notice.kind, notice.basis, trace].append(notice)
        standing: dict[UUID, Notice] = {}
        fresh = []
        for kind, causes in self._troubles:
            same = [n for c in causes for trace in _traces(c) for n in known[kind, c.basis, trace]]
            standing |= {notice.id: notice for notice in same}
            if not same and self._may_raise(causes):
                fresh.append((kind, causes))

        risen = {trace for rise in rises for trace in (*_traces(rise), rise.record_id) if trace}
        for kind, causes in fresh:
            cause = deciding_outcome(causes)
            # A corrected clock puts the same record in another earthquake.
            lapsed = (n for n in told if n.id not in standing and n.record_id)
            what = (kind, cause.basis, cause.record_id)
            moved = next((n for n in lapsed if (n.kind, n.basis, n.record_id) == what), None)
            if moved:
                standing[moved.id] = moved
            elif kind != Kind.SHAKEN or risen.isdisjoint(
                trace for c in causes for trace in (*_traces(c), c.record_id)
            ):
                notice = self._notice(kind, cause, _occasion(cause))
                notice = replace(notice, wakes=self._wakes(notice, list(standing.values())))
                standing[notice.id] = notice
                yield notice
        for notice in told:
            if (notice.id in standing) == bool(notice.ended_at):
                yield replace(notice, ended_at=None if notice.ended_at else self.now)

    def _wakes(self, notice: Notice, standing: Sequence[Notice]) -> bool:
        if notice.kind == Kind.SHAKEN:  # otherwise the news is an older record's damage
            return grade_of(self.class_before) > 0 or self.state.ruling is not None
        if notice.basis == Basis.FREQUENCY:  # worse damage is inspected sooner as it is
            is_known = any(other.basis == Basis.FREQUENCY and other.wakes for other in standing)
            return Urgency[notice.damage_class.name] >= Urgency.UNKNOWN and not is_known
        return notice.basis != Basis.STUCK or not any(
            other.basis == Basis.STUCK
            and other.wakes
            and abs(other.happened_at - notice.happened_at) < STUCK_TOGETHER
            for other in standing
        )

    @cached_property
    def _troubles(self) -> list[tuple[Kind, list[Outcome]]]:
        """All that is true now, however old, with the copies of one earthquake together."""
        damaged = [outcome for outcome in self.state.counted if grade_of(outcome.damage_class)]
        first_damage = min(damaged, key=self._time_of, default=None)
        groups = defaultdict(list)
        for outcome in sorted(self.state.counted, key=self._time_of):
            for kind in self._kinds_of(outcome, first_damage):
                groups[kind, outcome.basis, _occasion(outcome)].append(outcome)
        return [(kind, causes) for (kind, _, _), causes in groups.items()]

    def _kinds_of(self, outcome: Outcome, first_damage: Outcome | None) -> Iterator[Kind]:
        if outcome.basis in (Basis.STUCK, Basis.FREQUENCY):
            yield Kind.UNASSESSED
        elif outcome.basis == Basis.UNRECORDED:
            yield Kind.SILENT
        elif outcome.basis == Basis.ASSESSMENT:
            is_unknown = outcome.damage_class == DamageClass.UNKNOWN
            if is_unknown or outcome.urgency == Urgency.SIGNAL_LOST:
                yield Kind.UNASSESSED
            follows_damage = (
                first_damage is not None
                and self._time_of(first_damage) < self._time_of(outcome)
                and _occasion(first_damage) != _occasion(outcome)
            )
            is_strong = outcome.is_strong or grade_of(outcome.damage_class)
            if is_strong and (follows_damage or self.state.ruling):
                yield Kind.SHAKEN

    def _may_raise(self, causes: Sequence[Outcome]) -> bool:
        latest = causes[-1]
        if latest.basis == Basis.UNRECORDED:
            is_awaited = latest.awaited_until is not None and self.now < latest.awaited_until
            # The missing record may be in the queue, and its assessment brings us here again.
            if is_awaited or any(o.basis == Basis.PENDING for o in self.state.counted):
                return False
        # A lasting drop takes days to show, and its readings may come weeks later.
        return latest.basis == Basis.FREQUENCY or self._is_news(latest)

    def _is_news(self, outcome: Outcome) -> bool:
        return self.now - self._time_of(outcome) <= NEWS_FOR

    def _time_of(self, outcome: Outcome) -> datetime:
        return outcome.happened_at or self.now

    def _notice(self, kind: Kind, cause: Outcome, occasion: str) -> Notice:
        present = self.state.damage_class
        urgency = cause.urgency
        if kind == Kind.SHAKEN:
            urgency = min(urgency, Urgency[present.name])
        is_graded = urgency not in (Urgency.UNKNOWN, Urgency.SIGNAL_LOST)
        return Notice(
            id=uuid5(NAMESPACE, f"{self.subject}/{kind}/{cause.basis}/{occasion}"),
            kind=kind,
            basis=cause.basis,
            damage_class=present,
            class_before=self.class_before,
            urgency=urgency,
            score=(self.state.priority.weight or 0.0) if is_graded else cause.shaking_m_s2,
            reason=f"{cause.reason} {UNDATED}" if cause.is_undated else cause.reason,
            happened_at=self._time_of(cause),
            wakes=self._is_news(cause),
            is_undated=cause.is_undated or cause.basis == Basis.STUCK,
            earthquake_id=cause.earthquake_id,
            record_id=cause.record_id,
            assessment_id=cause.assessment_id,
        )


def _traces(what: Outcome | Notice) -> list[UUID]:
    """What it is known by: another copy shares its earthquake, and a move keeps its assessment."""
    ids = (
        [what.record_id] if what.basis == Basis.STUCK else [what.earthquake_id, what.assessment_id]
    )
    return [trace for trace in ids if trace]


def _occasion(outcome: Outcome) -> str:
    return str(outcome.ruling_id or next(iter(_traces(outcome)), ""))
