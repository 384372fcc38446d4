"""From control charts to alarms: when each change began and ended, and which belong together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domain.damage import Value
from domain.novelty import LASTING_HOURS, Alarm, Change, Pattern
from domain.trace import Samples
from inference.novelty.inputs import STUCK_READINGS, Flags, Indices, still_for
from inference.novelty.model import SMOOTHING_HOURS, Watched

TOGETHER_HOURS = 72
QUIET_HOURS = 24
# A change is described from the readings of so many hours.
LOOK_BACK_HOURS = 72


class Episode(Value):
    """A change, with what is needed to carry it on."""

    change: Change
    alarm_hour: int
    lasting_hour: int | None
    readings: int
    readings_outside: int
    quiet_since: int | None  # the first reading inside the limit since the last beyond it


@dataclass(frozen=True, eq=False)
class Track:
    """One series' scores. Those before `new_hour` have been followed already."""

    series: Watched
    first_hour: int
    new_hour: int
    values: Samples
    errors: Samples  # measured less predicted
    ratio: Samples
    outside: Flags


def follow(tracks: Sequence[Track], earlier: Sequence[Episode]) -> list[Episode]:
    """The earlier episodes as they now stand, and the new ones, each given to an alarm."""
    going = {episode.change.name: episode for episode in earlier if not episode.change.ended}
    episodes = [episode for episode in earlier if episode.change.ended]
    for track in tracks:
        episodes += _episodes(track, going.get(track.series.name))
    episodes.sort(key=lambda episode: (episode.change.first_hour, episode.change.name))
    grouped: list[Episode] = []
    members: list[Episode] = []
    for episode in episodes:
        if episode.change.first_hour >= tracks[0].new_hour and _joins(episode, members):
            episode = episode.model_copy(update={"alarm_hour": members[0].alarm_hour})
        if members and episode.alarm_hour > members[0].alarm_hour:
            members = []
        members.append(episode)
        grouped.append(episode)
    return grouped


def _joins(episode: Episode, members: Sequence[Episode]) -> bool:
    hour = episode.change.first_hour
    return (
        bool(members)
        and hour - members[0].alarm_hour <= TOGETHER_HOURS
        and all(member.change.name != episode.change.name for member in members)
        and any(
            not member.change.ended or hour - member.change.last_hour <= QUIET_HOURS
            for member in members
        )
    )


def alarms_of(episodes: Sequence[Episode]) -> tuple[Alarm, ...]:
    groups: dict[int, list[Episode]] = {}
    for episode in episodes:
        groups.setdefault(episode.alarm_hour, []).append(episode)
    return tuple(
        Alarm(
            first_hour=hour,
            changes=tuple(member.change for member in members),
            lasting_hour=min(
                (each.lasting_hour for each in members if each.lasting_hour is not None),
                default=None,
            ),
            outside_weather=sum(2 * each.readings_outside - each.readings for each in members) > 0,
        )
        for hour, members in sorted(groups.items())
    )


def _episodes(track: Track, going: Episode | None) -> list[Episode]:
    at = np.flatnonzero(np.isfinite(track.ratio))
    at = at[at >= track.new_hour - track.first_hour]
    if not len(at):
        return [going] if going else []
    beyond = np.abs(track.ratio[at]) > 1
    episodes = []
    for run in np.split(np.arange(len(at)), np.flatnonzero(np.diff(beyond)) + 1):
        if beyond[run[0]]:
            going = _extended(going, track, at[run])
        elif going:
            first, last = (int(hour) for hour in track.first_hour + at[run[[0, -1]]])
            since = first if going.quiet_since is None else going.quiet_since
            change = going.change.model_copy(update={"ended": last - since >= QUIET_HOURS})
            going = going.model_copy(update={"quiet_since": since, "change": change})
            if change.ended:
                episodes.append(going)
                going = None
    return [*episodes, going] if going else episodes


def _extended(going: Episode | None, track: Track, at: Indices) -> Episode:
    """By an unbroken run of readings beyond the limit. A gap inside the run counts as time."""
    hours = track.first_hour + at
    going = going or _opened(track, int(at[0]))
    before = going.change
    since = before.last_hour if going.quiet_since is None else hours[0]
    beyond_for = before.hours_beyond + hours - since
    lasting = hours[beyond_for >= LASTING_HOURS]
    recent = slice(max(at[-1] - LOOK_BACK_HOURS + 1, before.began_hour - track.first_hour, 0), at[-1] + 1)  # fmt: skip
    size = float(np.nanmedian(track.errors[recent]))
    is_stuck = still_for(track.values[: at[-1] + 1][-LOOK_BACK_HOURS:])[-1] > min(
        max(STUCK_READINGS, 2 * track.series.longest_still), LOOK_BACK_HOURS
    )
    update = {
        "last_hour": int(hours[-1]),
        "hours_beyond": int(beyond_for[-1]),
        "size": size,
        "peak_ratio": max(before.peak_ratio, float(np.abs(track.ratio[at]).max())),
        "pattern": "stuck" if is_stuck else before.pattern,
    }
    return Episode(
        change=before.model_copy(update=update),
        alarm_hour=going.alarm_hour,
        lasting_hour=going.lasting_hour or (int(lasting[0]) if len(lasting) else None),
        readings=going.readings + len(at),
        readings_outside=going.readings_outside + int(track.outside[at].sum()),
        quiet_since=None,
    )


def _opened(track: Track, index: int) -> Episode:
    series, hour = track.series, track.first_hour + index
    began, pattern = _onset(track.errors, index)
    change = Change(
        name=series.name,
        quantity=series.quantity,
        began_hour=track.first_hour + began,
        first_hour=hour,
        last_hour=hour,
        hours_beyond=0,
        size=0,
        level=series.level,
        peak_ratio=0,
        pattern=pattern,
        ended=False,
    )
    return Episode(
        change=change,
        alarm_hour=hour,
        lasting_hour=None,
        readings=0,
        readings_outside=0,
        quiet_since=None,
    )


def _onset(errors: Samples, index: int) -> tuple[int, Pattern]:
    """The step that best fits the days before the limit was passed, and whether it is all."""
    first = max(index - LOOK_BACK_HOURS, 0)
    at = first + np.flatnonzero(np.isfinite(errors[first : index + 1]))
    if len(at) < 3:
        return index, "gradual"
    recent = errors[at]
    day = recent[at > index - SMOOTHING_HOURS]
    wild = np.abs(day - np.median(recent)) > 10 * np.quantile(np.abs(recent - np.median(recent)), 0.6)  # fmt: skip
    if np.count_nonzero(np.diff(wild)) > 4:
        return int(at[-len(day) :][wild][0]), "spikes"
    before = np.arange(1, len(at))
    sums = np.cumsum(recent - recent.mean())[:-1]
    split = 1 + int(np.argmax(sums**2 / (before * (len(at) - before))))
    old, new = recent[:split].mean(), recent[split:].mean()
    return (int(at[split]), "jump") if abs(new - old) > 0.6 * abs(new) else (index, "gradual")
