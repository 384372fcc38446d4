"""From control charts to alarms: when each change began and ended, and which belong together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domain.damage import Value
from domain.novelty import LASTING_HOURS, Alarm, Change, Pattern
from domain.trace import Samples
from inference.novelty.inputs import Flags, Indices, still_for, trailing_sum
from inference.novelty.model import SMOOTHING_HOURS, Watched

TOGETHER_HOURS = 72
# Slow damage takes series past their limits weeks apart.
ALONGSIDE_HOURS = 60 * 24
QUIET_HOURS = 24
# In limits. A lasting change must come back this far, or one that hovers would alarm many times.
WELL_INSIDE = 0.7
# A change is described from the readings of so many hours.
LOOK_BACK_HOURS = 72


class Episode(Value):
    """A change, with what is needed to carry it on."""

    change: Change
    alarm_hour: int
    alongside: tuple[str, ...] = ()
    lasting_hour: int | None = None
    ended_hour: int | None = None
    is_beyond: bool = True  # at its latest reading
    quiet_since: int | None = None  # the first of its latest readings that count towards its end
    readings: int = 0
    readings_outside: int = 0

    def is_open_at(self, hour: int) -> bool:
        return self.ended_hour is None or hour < self.ended_hour


@dataclass(frozen=True, eq=False)
class Track:
    """One series' scores. Those before `new_hour` have been followed already."""

    series: Watched
    first_hour: int
    new_hour: int
    values: Samples
    errors: Samples  # measured less predicted
    ratio: Samples
    before: Samples  # the error before a jump, where the chart is held to that; else 0
    outside: Flags


def follow(tracks: Sequence[Track], earlier: Sequence[Episode]) -> list[Episode]:
    """The earlier episodes as they now stand, and the new ones, each given to an alarm."""
    going = {episode.change.name: episode for episode in earlier if not episode.change.ended}
    episodes = [episode for episode in earlier if episode.change.ended]
    for track in tracks:
        episodes += _episodes(track, going.get(track.series.name))
    episodes.sort(key=lambda episode: (episode.change.first_hour, episode.change.name))
    grouped: list[Episode] = []
    open_ones: list[Episode] = []
    for episode in episodes:
        hour = episode.change.first_hour
        if hour >= tracks[0].new_hour:
            alarms = {each.alarm_hour for each in open_ones if each.is_open_at(hour)}
            open_ones = [each for each in open_ones if each.alarm_hour in alarms]
            episode = _placed(episode, open_ones)
        open_ones.append(episode)
        grouped.append(episode)
    return grouped


def _placed(episode: Episode, others: Sequence[Episode]) -> Episode:
    """In the open alarm that began with it, if any. `others` are those of the open alarms."""
    hour, name = episode.change.first_hour, episode.change.name
    taken = {each.alarm_hour for each in others if each.change.name == name}
    recent = {each.alarm_hour for each in others if hour - each.alarm_hour <= TOGETHER_HOURS}
    alongside = tuple(
        each.change.name
        for each in others
        if each.is_open_at(hour)
        and each.lasting_hour is not None
        and 0 <= hour - each.lasting_hour <= ALONGSIDE_HOURS
    )
    update = {"alarm_hour": max(recent - taken, default=hour), "alongside": alongside}
    return episode.model_copy(update=update)


def alarms_of(episodes: Sequence[Episode]) -> tuple[Alarm, ...]:
    groups: dict[int, list[Episode]] = {}
    for episode in episodes:
        groups.setdefault(episode.alarm_hour, []).append(episode)
    return tuple(_alarm(members) for _, members in sorted(groups.items()))


def _alarm(members: Sequence[Episode]) -> Alarm:
    # A series that a step drags along for a few hours, until the step is blamed, has not changed.
    least_hours = min(max(each.change.hours_beyond for each in members), LASTING_HOURS) // 2
    named = [each for each in members if each.change.hours_beyond >= least_hours]
    if all(each.change.ended for each in named):  # an alarm is open while any of them is
        named += [each for each in members if not each.change.ended]
    lasting = [each.lasting_hour for each in named if each.lasting_hour is not None]
    return Alarm(
        first_hour=members[0].alarm_hour,
        changes=tuple(each.change for each in named),
        alongside=members[0].alongside,
        lasting_hour=min(lasting, default=None),
        outside_weather=sum(2 * each.readings_outside - each.readings for each in named) > 0,
    )


def _episodes(track: Track, going: Episode | None) -> list[Episode]:
    at = np.flatnonzero(np.isfinite(track.ratio))
    at = at[at >= track.new_hour - track.first_hour]
    if not len(at):
        return [going] if going else []
    zones = np.digitize(np.abs(track.ratio[at]), [WELL_INSIDE, 1], right=True)
    episodes = []
    for run in np.split(np.arange(len(at)), np.flatnonzero(np.diff(zones)) + 1):
        if zones[run[0]] == 2:
            going = _extended(going, track, at[run])
        elif going and going.lasting_hour is not None and zones[run[0]] == 1:
            going = going.model_copy(update={"is_beyond": False, "quiet_since": None})
        elif going:
            hours = track.first_hour + at[run]
            since = int(hours[0]) if going.quiet_since is None else going.quiet_since
            going = going.model_copy(update={"is_beyond": False, "quiet_since": since})
            if len(late := hours[hours - since >= QUIET_HOURS]):
                ended = going.change.model_copy(update={"ended": True})
                episodes.append(
                    going.model_copy(update={"change": ended, "ended_hour": int(late[0])})
                )
                going = None
    return [*episodes, going] if going else episodes


def _extended(going: Episode | None, track: Track, at: Indices) -> Episode:
    """By an unbroken run of readings beyond the limit. A gap inside the run counts as time."""
    hours = track.first_hour + at
    going = going or _opened(track, int(at[0]))
    before = going.change
    since = before.last_hour if going.is_beyond else hours[0]
    beyond_for = before.hours_beyond + hours - since
    lasting = hours[beyond_for >= LASTING_HOURS]
    began = max(at[-1] - LOOK_BACK_HOURS + 1, before.began_hour - track.first_hour)
    typical = np.nanmean if before.pattern == "spikes" else np.nanmedian
    change = {
        "last_hour": int(hours[-1]),
        "hours_beyond": int(beyond_for[-1]),
        "size": float(typical(track.errors[began : at[-1] + 1]) - track.before[at[-1]]),
        "peak_ratio": max(before.peak_ratio, float(np.abs(track.ratio[at]).max())),
        "pattern": "stuck" if _is_stuck(track, at) else before.pattern,
    }
    update = {
        "change": before.model_copy(update=change),
        "lasting_hour": going.lasting_hour or (int(lasting[0]) if len(lasting) else None),
        "is_beyond": True,
        "quiet_since": None,
        "readings": going.readings + len(at),
        "readings_outside": going.readings_outside + int(track.outside[at].sum()),
    }
    return going.model_copy(update=update)


def _is_stuck(track: Track, at: Indices) -> bool:
    """Whether at any of these hours it had read one value for too long."""
    first = at[0] - LOOK_BACK_HOURS
    values = track.values[first : at[-1] + 1]
    readings = trailing_sum(np.isfinite(values), LOOK_BACK_HOURS)
    return bool(
        (np.minimum(still_for(values), readings)[at - first] > track.series.stillness).any()
    )


def _opened(track: Track, index: int) -> Episode:
    series, hour = track.series, track.first_hour + index
    began, pattern = _onset(track.errors - track.before[index], index)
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
    return Episode(change=change, alarm_hour=hour)


def _onset(errors: Samples, index: int) -> tuple[int, Pattern]:
    """When and how it began, from the days before the limit was passed."""
    first = index - LOOK_BACK_HOURS
    at = first + np.flatnonzero(np.isfinite(errors[first : index + 1]))
    if len(at) < 3:
        return index, "unknown"
    recent = errors[at]
    away = np.abs(recent - np.median(recent))
    usual = np.quantile(away, 0.6)
    wild = (away > 10 * usual) & (at > index - SMOOTHING_HOURS)
    if np.count_nonzero(np.diff(wild[wild | (away <= 3 * usual)])) > 4:
        return int(at[wild][0]), "spikes"
    # A jump makes most of the change, and one step fits it better than a slope does.
    before = np.arange(1, len(at))
    explained = np.cumsum(recent - recent.mean())[:-1] ** 2 * len(at) / (before * before[::-1])
    split = 1 + int(np.argmax(explained))
    sloping = np.sum((at - at.mean()) * recent) ** 2 / np.sum((at - at.mean()) ** 2)
    old, new = recent[:split].mean(), recent[split:].mean()
    if abs(new - old) > 0.7 * abs(new) and explained.max() > 1.1 * sloping:
        return int(at[split]), "jump"
    return index, "gradual"
