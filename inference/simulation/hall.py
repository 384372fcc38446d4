"""Timber halls under main shocks and aftershocks, labelled by their true state."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from domain.channel import Channel
from domain.damage import DamageClass, Limits, Measure, Thresholds
from domain.period import formula_period_s
from domain.structure import Structure
from domain.thresholds import HALL_LIMITS, HALL_THRESHOLDS
from domain.trace import STANDARD_GRAVITY_M_S2, Samples
from inference.simulation import hall_frames, hall_sensors, sensors
from inference.simulation.hall_frames import draw_hall, frequencies_hz
from inference.simulation.hall_sensors import RATE_HZ
from inference.simulation.motions import MotionSource, at_rate, log_uniform, stochastic_motion
from inference.simulation.population import Case, happens, wanted_classes
from inference.simulation.solver import Frame, Response, shake
from inference.simulation.weather import Weather, draw_weather

MOST_TIERS = 4
RESIDUAL_SPAN_S = 5
AFTERSHOCK_SHARE = 0.15  # of records, which then hold one or two more shocks
# A sound hall's zero and its frequencies wander by about this much in a minute.
WANDER: dict[Measure, float] = {"residual": 2e-5, "frequency": 1e-3}

# The publication gives 16 channels of five quantities. Where each stands is our choice.
PUBLISHED = Structure(
    name="Simulated timber hall",
    slug="simulated-hall",
    kind="timber-hall",
    storeys=3,
    height_m=sum(hall_frames.TIER_HEIGHTS_M),
    storey_heights_m=hall_frames.TIER_HEIGHTS_M,
    frequencies_hz=hall_frames.FREQUENCIES_HZ,
    channels=hall_sensors.channels(np.array(hall_frames.TIER_HEIGHTS_M), (2, 2, 2), (2, 1, 1)),
    simulated=True,
)


@dataclass(frozen=True)
class Recipe:
    """The defaults are the published hall, with all its sensors, under the published shaking."""

    motions: MotionSource = stochastic_motion
    peaks_g: tuple[float, float] = (0.05, 0.8)
    other_hall_share: float = 0.0  # with sizes, frequencies and layouts of their own
    thinned_share: float = 0.0  # that lack some sensors
    noisy_share: float = 0.0
    faint_share: float = 0.0
    slow_share: float = 0.0  # sampled at 20 to 100 Hz


TRAINING = Recipe(
    peaks_g=(0.04, 1.2),
    other_hall_share=0.5,
    thinned_share=0.5,
    noisy_share=0.2,
    faint_share=0.03,
    slow_share=0.2,
)


def cases(rng: Generator, count: int, recipe: Recipe) -> Iterator[Case]:
    """In the population's shares of each class. No hall as built, or motion, is used twice.

    Intensities are drawn blind to the outcome; a case whose class is full is dropped.
    """
    wanted = wanted_classes(count)
    while wanted:
        faint = rng.random() < recipe.faint_share and DamageClass.NONE in wanted
        peak_g = log_uniform(rng, *((0.001, 0.04) if faint else recipe.peaks_g))
        weather = draw_weather(rng)
        structure, frame = _draw(rng, weather, rng.random() < recipe.other_hall_share)
        ground = shocks(rng, recipe.motions) * peak_g * STANDARD_GRAVITY_M_S2
        if not (response := shake(frame, ground, RATE_HZ)):
            continue
        case = _true_state(rng, structure, frame, response)
        if case.damage_class not in wanted:
            continue
        wanted.remove(case.damage_class)
        surveyed = structure is PUBLISHED
        traces = hall_sensors.read(rng, structure.channels, frame, response, weather, surveyed)
        case = replace(case, traces=traces)
        if rng.random() < recipe.thinned_share:
            case = without_sensors(rng, case, rng.triangular(0, 0.3, 0.8))
        if happens(rng, recipe.slow_share):
            case = replace(case, traces=sensors.slowed(case.traces, log_uniform(rng, 20, 100)))
        if rng.random() < recipe.noisy_share:
            case = with_noise(rng, case, rng.triangular(6, 10, 40))
        yield case


def recorded(
    rng: Generator, structure: Structure, frame: Frame, weather: Weather, ground_m_s2: Samples
) -> Case | None:
    """What the structure's channels read of a ground motion at RATE_HZ; None if it collapses."""
    if not (response := shake(frame, ground_m_s2, RATE_HZ)):
        return None
    traces = hall_sensors.read(rng, structure.channels, frame, response, weather)
    return replace(_true_state(rng, structure, frame, response), traces=traces)


def hour_of_aftershocks(rng: Generator) -> Case:
    """The last ten minutes repeat the first ten's ground motion, so that the two compare fairly."""
    weather, block = draw_weather(rng), round(600 * RATE_HZ)
    frame = _draw(rng, weather, other=False)[1]
    ground = np.zeros((6, block))
    for index, row in enumerate(ground[:-1]):
        for order in range(5 if index == 0 else 3):
            peak_g = 0.35 if index == order == 0 else log_uniform(rng, 0.03, 0.25)
            shock = at_rate(stochastic_motion(rng), RATE_HZ)[: block // 6]
            start = order * block // 5 + round(rng.uniform(5, 15) * RATE_HZ)
            row[start : start + len(shock)] = peak_g * STANDARD_GRAVITY_M_S2 * _faded(shock)
    ground[-1] = ground[0]
    return recorded(rng, PUBLISHED, frame, weather, ground.ravel()) or hour_of_aftershocks(rng)


def without_sensors(rng: Generator, case: Case, share: float) -> Case:
    """That share of the channels, of any kind, is taken out of service."""
    channels = case.structure.channels
    lost = rng.permutation(len(channels))[: min(round(share * len(channels)), len(channels) - 1)]
    return with_only(case, [channel for index, channel in enumerate(channels) if index not in lost])


def with_only(case: Case, kept: Sequence[Channel]) -> Case:
    names = {channel.name for channel in kept}
    return replace(
        case,
        structure=case.structure.model_copy(update={"channels": tuple(kept)}),
        traces=[trace for trace in case.traces if trace.name in names],
    )


def with_noise(rng: Generator, case: Case, snr_db: float) -> Case:
    return replace(case, traces=sensors.with_noise(rng, case.traces, snr_db))


def _draw(rng: Generator, weather: Weather, other: bool) -> tuple[Structure, Frame]:
    if not other:
        frequency_hz = hall_frames.FREQUENCIES_HZ[0] * rng.lognormal(0, 0.03)
        heights_m = np.array(hall_frames.TIER_HEIGHTS_M)
        return PUBLISHED, draw_hall(rng, heights_m, frequency_hz, weather)

    tiers = int(rng.choice(MOST_TIERS, p=[0.25, 0.3, 0.35, 0.1])) + 1
    heights_m = (log_uniform(rng, 2.4, 5.5) * rng.lognormal(0, 0.15, tiers)).round(2)
    heights_m[0] = round(heights_m[0] * rng.uniform(1, 2.2 if tiers == 1 else 1.4), 2)
    height_m = round(float(heights_m.sum()), 2)
    frequency_hz = rng.lognormal(-0.15, 0.33) / formula_period_s("timber-hall", None, height_m)
    frame = draw_hall(rng, heights_m, frequency_hz, weather, scatter=0.25)

    def gauges() -> Sequence[int]:
        return (rng.integers(3, size=tiers) * (rng.random() < 0.85)).tolist()

    known: dict[str, Any] = {
        "height_m": height_m,
        "storeys": rng.choice(np.array([tiers, tiers, 1, None])),
        "frequencies_hz": (round(frequency_hz * rng.lognormal(0, 0.07), 3),) * rng.integers(2),
        "channels": hall_sensors.channels(heights_m, gauges(), gauges()),
    }
    if rng.random() < 0.3:  # across a joint or at a column's foot, as far as the portal is told
        unspanned = (c.model_copy(update={"from_height_m": None}) for c in known["channels"])
        known["channels"] = tuple(unspanned)
    known["storey_heights_m"] = tuple(heights_m.tolist()) if known["storeys"] == tiers else ()
    fields = {"strain": "strain_limits", "residual": "residual_limits_m"}
    for measure, limits in HALL_LIMITS.items():
        if rng.random() < 0.15:
            own = Limits.of(tuple(np.array(limits) * rng.lognormal(0, 0.25)))
            known[fields.get(measure, "frequency_limits")] = own
    if rng.random() < 0.1:
        minor, moderate, severe = np.array(HALL_THRESHOLDS.limits) * rng.lognormal(-0.1, 0.3)
        known["thresholds"] = Thresholds(minor=minor, moderate=moderate, severe=severe)
    return PUBLISHED.model_copy(update=known), frame


def _faded(shock: Samples) -> Samples:
    return shock * np.linspace(len(shock) / (2 * RATE_HZ), 0, len(shock)).clip(max=1)


def shocks(rng: Generator, motions: MotionSource) -> Samples:
    """A main shock of peak 1 and any aftershocks, between the quiet that a logger keeps."""
    parts = [np.zeros(round(rng.uniform(1, 10) * RATE_HZ))]
    more = rng.integers(1, 3) if rng.random() < AFTERSHOCK_SHARE else 0
    for size in (1, *rng.uniform(0.25, 0.9, more)):
        parts += [size * _faded(at_rate(motions(rng), RATE_HZ))]
        parts += [np.zeros(round(rng.uniform(0, 12) * RATE_HZ))]
    return np.concatenate(parts)


def _true_state(rng: Generator, structure: Structure, frame: Frame, response: Response) -> Case:
    """A case that has no traces yet."""
    strain = np.abs(response.load).max(axis=0)
    samples = np.arange(len(strain))
    # Frequencies fall only as fast as the joints wear, so a few looks a second are enough.
    looks = np.append(samples[:-1:100], samples[-1])
    hz = frequencies_hz(frame, response.plastic[:, looks].T)[:, :3]
    lost = np.interp(samples, looks, (1 - hz / hz[0].clip(1e-9)).max(axis=1))
    lean_m = response.drift[:, -round(RESIDUAL_SPAN_S * RATE_HZ) :].mean(axis=1) * frame.heights_m
    left_m = np.abs(lean_m).max() * (samples >= strain.argmax())
    wander = {measure: size * rng.lognormal(0, 0.4) for measure, size in WANDER.items()}
    return Case(
        structure,
        [],
        RATE_HZ,
        np.abs(response.drift).max(axis=0),
        "published hall" if structure is PUBLISHED else "other halls",
        {
            "strain": strain,
            "residual": np.maximum(left_m, wander["residual"]),
            "frequency": np.maximum(lost, wander["frequency"]),
        },
    )
