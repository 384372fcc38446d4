from dataclasses import replace

import numpy as np
import pytest

from domain.channel import Channel
from domain.damage import DamageClass
from domain.errors import InputError
from domain.resting import FirstMode
from domain.structure import Isolation, Structure
from domain.trace import Trace
from inference.batches import quietly
from inference.evidence.measure import measure
from inference.hybrid.site import twin
from inference.hybrid.site.fitting import fitted_axes
from inference.hybrid.site.history import measured
from inference.hybrid.site.inputs import SiteRecord
from inference.hybrid.site.observed import Comparer, shaking_of
from inference.hybrid.site.properties import (
    adjusted,
    adjustment_size,
    as_structure,
    frequencies_hz,
    scaled_to,
)
from inference.hybrid.site.recording import recorded
from inference.signals import Motion, peak
from inference.simulation import hall
from inference.simulation.frames import draw_frame
from inference.simulation.motions import stochastic_motion
from inference.simulation.solver import shake
from inference.storeys import swaying_part


def channel(name, height_m, azimuth_deg=0, **more):
    return Channel(name=name, height_m=height_m, azimuth_deg=azimuth_deg, **more)


def building(*channels, **changes):
    fields = {"kind": "building", "system": "C1", "code_level": "low", "storeys": 4, "height_m": 12}
    placed = channels or (channel("base", 0), channel("roof", 12))
    return Structure(name="Annex", slug="annex", channels=placed, **fields | changes)


def uniform_frame(structure, first_hz, softer=1.0):
    frame = draw_frame(np.random.default_rng(0), structure, 0, 1 / first_hz).frame
    even = np.ones(len(frame.heights_m))
    stiffness = even * frame.stiffness.mean() * softer
    frame = frame._replace(
        masses_kg=1e5 * even,
        stiffness=stiffness,
        partition_stiffness=0.2 * stiffness,
        geometric_stiffness=0 * even,
        earlier_damage=0 * even,
        rocking_n_m_rad=0.0,
    )
    return scaled_to(frame, first_hz)


def weak_record(structure, frame, seed):
    rng = np.random.default_rng(seed)
    case = recorded(rng, structure, as_structure(frame), stochastic_motion(rng, 5.5, 100), 1e-3)
    return SiteRecord(str(seed), structure, case.traces)


def axes_of(structure, records=(), ambient=(), members=2):
    return fitted_axes(structure, measured(records, quietly), ambient, 0, members, quietly)


def draws(axis, count=40):
    rng = np.random.default_rng(0)
    return [axis.members[n % len(axis.members)].draw(rng) for n in range(count)]


def test_a_uniform_frame_has_the_textbook_frequencies():
    hz = frequencies_hz(uniform_frame(building(), 2.0))
    ratios = np.sin(np.pi * np.array([1, 3, 5, 7]) / 18)
    assert hz == pytest.approx(2.0 * ratios / ratios[0])


@pytest.mark.parametrize("storeys", [1, 2, 25])
def test_no_adjustment_changes_nothing(storeys):
    structure = building(channel("base", 0), storeys=storeys, height_m=3 * storeys)
    frame = draw_frame(np.random.default_rng(1), structure, 0).frame
    same = adjusted(frame, np.zeros(adjustment_size(frame)))
    for before, after in zip(frame, same, strict=True):
        np.testing.assert_allclose(after, before)


def test_the_true_frame_fits_its_record_and_a_soft_storey_of_the_same_period_does_not():
    structure = building()
    frame = uniform_frame(structure, 2.0)
    evidence = measure(structure, weak_record(structure, frame, 1).traces)
    record = Comparer(shaking_of(structure, evidence.axes[0], evidence.rate_hz))
    soft = uniform_frame(structure, 2.0, np.array([0.4, 1, 1, 1]))
    assert record.misfit(frame).std() < 0.06 < record.misfit(soft).std() / 2


@pytest.mark.thorough
def test_base_and_roof_records_reveal_a_soft_storey_and_leave_strength_wide():
    structure = building()
    frame = uniform_frame(structure, 2.0, np.array([0.4, 1, 1, 1]))
    (axis,) = axes_of(
        structure, [weak_record(structure, frame, seed) for seed in (1, 2)], members=3
    )
    true, fitted = as_structure(frame), draws(axis)
    unfitted = [axis.known.draw(np.random.default_rng(seed)) for seed in range(40)]
    assert np.median([t.period_s for t in fitted]) == pytest.approx(0.5, rel=0.04)
    assert np.median([t.drift_per_m for t in fitted]) == pytest.approx(true.drift_per_m, rel=0.15)
    assert np.median([t.drift_per_m for t in unfitted]) < 0.8 * true.drift_per_m
    assert np.std(np.log([t.frame.yield_m[0] for t in fitted])) > 0.1


def test_a_stated_frequency_may_be_the_other_directions_but_an_ambient_one_is_not():
    def spread(known):
        rng = np.random.default_rng(0)
        return np.std(np.log([known.draw(rng).period_s for _ in range(100)]))

    (stated,) = axes_of(building(frequencies_hz=(3.0,)))
    (at_rest,) = axes_of(building(), ambient=[FirstMode(azimuth_deg=0, frequency_hz=3.0)])
    assert spread(at_rest.known) < 0.06 < 0.1 < spread(stated.known)
    assert np.median([t.period_s for t in draws(at_rest)]) == pytest.approx(1 / 3, rel=0.05)


def test_damage_that_was_found_bounds_the_twin_and_a_finding_of_none_does_not():
    structure = building()
    rng = np.random.default_rng(3)
    true = as_structure(uniform_frame(structure, 2.0))
    case = recorded(rng, structure, true, stochastic_motion(rng, 5.5, 100), 4e-3)

    def least_drift(label):
        (axis,) = axes_of(structure, [SiteRecord("one", structure, case.traces, label)], members=1)
        return axis.known.records[0].shaking.least_drift

    assert least_drift(DamageClass.MINOR) == structure.thresholds_along(0).minor
    assert least_drift(DamageClass.NONE) == 0


def test_a_twin_that_fits_poorly_is_mostly_left_unfitted():
    (axis,) = axes_of(building(frequencies_hz=(3.0,)), members=1)

    def spread(misfit):
        own = replace(axis, members=[replace(axis.members[0], misfit=misfit)])
        rng = np.random.default_rng(0)
        hardening = np.log([own.draw(rng).frame.hysteresis.hardening for _ in range(100)])
        return np.ptp(np.quantile(hardening, [0.25, 0.75]))

    assert spread(0.7) > 3 * spread(0.03)


BENTS = Structure(
    name="Overpass",
    slug="overpass",
    kind="bridge",
    system="conventional",
    height_m=7,
    frequencies_hz=(1.6,),
    channels=(
        *(channel(f"east {h}", h, line="east") for h in (0, 7)),
        *(channel(f"west {h}", h, line="west") for h in (2, 9)),
        channel("abutment", 7, role="abutment"),
    ),
)
MISWIRED = building(
    *(channel(f"north {h}", h, 180 * (h == 6), gain=2, polarity=-1) for h in (0, 3, 6, 9, 12)),
    *(channel(f"east {h}", h, 90) for h in (0, 3, 6, 9, 12)),
    frequencies_hz=(2.0, 2.3),
)


@pytest.mark.parametrize("structure", [BENTS, MISWIRED, hall.PUBLISHED], ids=lambda s: s.slug)
def test_sensors_on_every_level_of_a_twin_measure_its_true_drift(structure):
    ratios, azimuths = [], set()
    axes = axes_of(structure)
    for case in twin.cases(axes, np.random.default_rng(0), 10):
        (axis,) = measure(case.structure, case.traces).axes
        azimuths.add(axis.azimuth_deg)
        ratios.append((axis.peak_drift or 0) / case.peak_drift)
    assert azimuths == ({0, 90} if structure is MISWIRED else {0})
    assert np.median(ratios) == pytest.approx(1, abs=0.15)


def test_on_isolators_the_twin_is_what_stands_above_them():
    structure = building(
        channel("ground", 0),
        channel("plane", 3),
        channel("roof", 12),
        isolation=Isolation(height_m=3, capacity_m=0.4),
        frequencies_hz=(0.4,),
    )
    part = swaying_part(structure)
    assert part.storey_heights_m == (3, 3, 3)
    (axis,) = axes_of(structure, [weak_record(structure, uniform_frame(part, 2.0), 1)], members=1)
    assert draws(axis, 1)[0].period_s == pytest.approx(0.5, rel=0.15)
    case = axis.case(np.random.default_rng(1))
    assert measure(case.structure, case.traces).axes[0].isolator.peak_m > 0


@pytest.mark.parametrize(
    ("structure", "cause"),
    [
        (building(frequencies_hz=(80,)), "first frequency is 80 Hz"),
        (building(frequencies_hz=(0.05,)), "can have 0.382 to 20.8 Hz"),
        (building(), "none of its records shows a frequency"),
        (building(isolation=Isolation(height_m=3, capacity_m=0.4)), "on the isolation plane"),
    ],
)
def test_what_cannot_be_twinned_is_refused(structure, cause):
    with pytest.raises(InputError, match=cause):
        axes_of(structure)


@pytest.mark.thorough
def test_the_hotels_twin_foretells_a_floor_that_it_was_not_shown(real_data):
    folder = real_data / "san-bernardino-6-storey-hotel"
    whole = Structure.from_toml("hotel", (folder / "structure.toml").read_bytes())
    structure = whole.model_copy(update={"channels": whole.channels[::2]})
    paths = sorted(folder.glob("event-*.csv"))
    events = [np.loadtxt(path, delimiter=",", skiprows=1).T[1:] / 100 for path in paths]
    records = [
        SiteRecord(str(n), structure, [Trace("base", base, 50), Trace("roof", roof, 50)])
        for n, (base, _, roof) in enumerate(events[::2])
    ]
    (axis,) = axes_of(structure, records, members=3)

    def share_of_roof(base, third, roof):
        lower, upper = (peak(Motion(own - base, 50).displacement(1.0)) for own in (third, roof))
        return lower / upper

    def foretold(event, twins):
        responses = (shake(true.frame, event[0].copy(), 50) for true in twins)
        return [share_of_roof(*r.acceleration_m_s2[[0, 2, 6]]) for r in responses]

    unseen, twins = events[1::2], draws(axis, 21)
    measured_shares = np.array([share_of_roof(*event) for event in unseen])
    low, middle, high = np.quantile([foretold(e, twins) for e in unseen], [0.05, 0.5, 0.95], axis=1)
    assert np.mean((low < measured_shares) & (measured_shares < high)) >= 0.8
    unfitted = [axis.known.draw(np.random.default_rng(seed)) for seed in range(40)]
    assert measured_shares[1] < middle[1] < 0.9 * np.median(foretold(unseen[1], unfitted))
