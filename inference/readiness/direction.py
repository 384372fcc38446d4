"""What the working sensors along one axis can tell."""

import math
from collections.abc import Iterator, Mapping, Sequence

from domain.channel import Channel
from domain.errors import listed
from domain.readiness import Check, DirectionReadiness, Pair, Standing
from domain.structure import Structure
from inference.evidence import layout
from inference.evidence.layout import Level, Sensor
from inference.siting import Siting, siting
from inference.verdict.clearing import LARGEST_CONCENTRATION, NEAR_THE_TOP, cleared_share
from inference.verdict.wording import percent

NOISY_SHARE = 0.25  # of the minor threshold
CLOCK_FIX = "Put them on one logger, or state how far their clocks may differ (clock tolerance)."


def direction_readiness(
    structure: Structure,
    axis_deg: float,
    channels: Sequence[Channel],
    noise_m: Mapping[str, float],
    modelled: bool,
) -> DirectionReadiness:
    sited = siting(structure, channels)
    pairs = [_pair(structure, lower, upper, noise_m) for lower, upper in sited.pairs]
    checks = [
        _drift(structure, sited, pairs, modelled),
        *_floor(sited, pairs),
        *_isolators(structure, sited),
        *_noise(structure, axis_deg, sited, pairs, noise_m, modelled),
    ]
    return DirectionReadiness(
        azimuth_deg=axis_deg,
        pairs=tuple(pairs),
        isolator_travel=bool(sited.under and sited.base),
        checks=tuple(checks),
    )


def _trusts_clocks(structure: Structure, sensors: Sequence[Sensor]) -> bool:
    return structure.tolerances.clock_s is not None or len({s.clock for s in sensors}) == 1


def _level_noise_m(level: Level, noise_m: Mapping[str, float]) -> float:
    """Of the level's mean. NaN if a sensor's is not known."""
    return math.hypot(*(noise_m.get(s.channel.name, math.nan) for s in level)) / len(level)


def _pair(structure: Structure, lower: Level, upper: Sensor, noise_m: Mapping[str, float]) -> Pair:
    lower_m = layout.height_of(lower)
    together_m = math.hypot(_level_noise_m(lower, noise_m), _level_noise_m([upper], noise_m))
    noise_drift = together_m / max(upper.height_m - lower_m, layout.SAME_LEVEL_M)
    return Pair(
        lower_m=lower_m,
        upper_m=upper.height_m,
        line=upper.channel.line,
        storeys=round(layout.storeys_between(structure, lower_m, upper.height_m), 2),
        sets_floor=_trusts_clocks(structure, [*lower, upper]),
        noise_drift=noise_drift if math.isfinite(noise_drift) else None,
    )


def _stretch(structure: Structure, lower_m: float, upper_m: float) -> str:
    heights = f"from {lower_m:.3g} to {upper_m:.3g} m"
    if structure.kind == "bridge" or not structure.storeys:
        return heights
    storey_m = structure.height_m / structure.storeys
    below = round(layout.storeys_between(structure, 0, lower_m)) if lower_m > storey_m / 2 else 0
    last = max(round(layout.storeys_between(structure, 0, upper_m)), below + 1)
    if below >= structure.storeys or upper_m < storey_m / 2:
        return heights
    storeys = f"storey {last}" if last == below + 1 else f"storeys {below + 1} to {last}"
    return f"over {storeys} ({heights})"


def _drift(structure: Structure, sited: Siting, pairs: Sequence[Pair], modelled: bool) -> Check:
    short = Standing.LIMITED if modelled else Standing.BLOCKED
    top = "on the deck" if structure.kind == "bridge" else "on the roof"
    reaches_top = pairs and sited.levels[-1][0].height_m > NEAR_THE_TOP * structure.height_m
    places = [] if sited.base else ["at the base"]
    places += [] if reaches_top or (sited.top and not pairs) else [top]
    fix = f"Add a sensor {' and one '.join(places)}." if places else None
    if not pairs:
        then = "A verdict is the model's estimate, with no measured floor."
        words = "Drift is not measured: that takes working sensors on two levels. " + (
            then if modelled else "Without the model, nothing can be graded."
        )
        return Check(topic="drift", standing=short, words=words, fix=fix)

    stretches = listed([_stretch(structure, pair.lower_m, pair.upper_m) for pair in pairs])
    words = f"Drift is measured {stretches}."
    if fix:
        rest = "The model estimates the rest." if modelled else "Nothing is known of the rest."
        return Check(topic="drift", standing=short, words=f"{words} {rest}", fix=fix)
    if max(pair.storeys for pair in pairs) > 1.5:
        words += " Between sensors it is an average, " + (
            "and the model estimates the worst storey."
            if modelled
            else f"and one storey is taken to have up to {LARGEST_CONCENTRATION:g} times as much."
        )
    return Check(topic="drift", standing=Standing.READY, words=words)


def _floor(sited: Siting, pairs: Sequence[Pair]) -> Iterator[Check]:
    apart = [
        f"{upper.channel.name} over {' and '.join(sensor.channel.name for sensor in lower)}"
        for (lower, upper), pair in zip(sited.pairs, pairs, strict=True)
        if not pair.sets_floor
    ]
    if apart:
        words = f"No measured floor comes from {listed(apart)}: they do not share a clock."
        yield Check(topic="floor", standing=Standing.LIMITED, words=words, fix=CLOCK_FIX)
    elif pairs:
        words = "The measured drift sets a floor under the class, which no estimate can lower."
        yield Check(topic="floor", standing=Standing.READY, words=words)


def _isolators(structure: Structure, sited: Siting) -> Iterator[Check]:
    if not structure.isolation:
        return
    standing, words, fix = Standing.READY, "The isolators' travel is measured.", None
    if not (sited.base and sited.under):
        lacking = {"below them": sited.under, "on the floor on top of them": sited.base}
        places = " and one ".join(place for place, level in lacking.items() if not level)
        standing, words = Standing.BLOCKED, "The isolators' travel is not measured."
        fix = f"Add a sensor {places}."
    elif not all(_trusts_clocks(structure, [*sited.under, sensor]) for sensor in sited.base):
        standing, fix = Standing.LIMITED, CLOCK_FIX
        words += " The sensors either side do not share a clock, so it sets no floor."
    yield Check(topic="isolators", standing=standing, words=words, fix=fix)


def _noise(
    structure: Structure,
    axis_deg: float,
    sited: Siting,
    pairs: Sequence[Pair],
    noise_m: Mapping[str, float],
    modelled: bool,
) -> Iterator[Check]:
    drifts = [
        (pair.noise_drift * (1 if modelled else min(pair.storeys, LARGEST_CONCENTRATION)), sensors)
        for pair, sensors in zip(pairs, ([*low, up] for low, up in sited.pairs), strict=True)
        if pair.noise_drift is not None
    ]
    if not pairs and (level := sited.top or sited.base):
        alone = _level_noise_m(level, noise_m) / (structure.height_m - layout.foot_m(structure))
        drifts = [(alone, level)] if math.isfinite(alone) else []
    if not drifts:
        return
    drift, sensors = max(drifts, key=lambda entry: entry[0])
    minor = structure.thresholds_along(axis_deg).minor
    # Without the model, a hall is cleared only well under its minor drift.
    cleared = minor * (1 if modelled else cleared_share(structure, axis_deg, is_gauged=False))
    words = f"Noise alone reads as {percent(drift)} drift; minor damage begins at {percent(minor)}."
    if drift < NOISY_SHARE * cleared:
        yield Check(topic="noise", standing=Standing.READY, words=words)
        return
    noisiest = max((sensor.channel.name for sensor in sensors), key=lambda name: noise_m[name])
    yield Check(
        topic="noise",
        standing=Standing.BLOCKED if pairs and drift >= cleared else Standing.LIMITED,
        words=words,
        fix=f"Check the unit and gain of channel {noisiest}, or fit a quieter sensor.",
    )
