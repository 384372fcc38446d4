"""Small records whose true drift is known."""

from dataclasses import replace

import numpy as np

from domain.structure import Structure
from domain.trace import Trace
from inference.signals import Motion, peak
from inference.simulation.motions import stochastic_motion

RATE_HZ = 100.0
PERIOD_S = 0.5
HEIGHT_M = 6.0


def channel(name, height_m, azimuth_deg=0, **more):
    return {"name": name, "height_m": height_m, "azimuth_deg": azimuth_deg, **more}


def bridge(*channels, **more):
    """Minor from 0.5 % drift, moderate from 1 %, severe from 2 %."""
    fields = {
        "name": "Overpass",
        "slug": "overpass",
        "kind": "bridge",
        "system": "conventional",
        "height_m": HEIGHT_M,
        "channels": channels or (channel("base", 0), channel("top", HEIGHT_M)),
    }
    return Structure(**fields | more)


def building(*channels, **more):
    fields = {"kind": "building", "system": "C1", "code_level": "low", "storeys": 2}
    return bridge(*channels, **fields | more)


def standing_on(base, period_s=PERIOD_S, damping_ratio=0.05):
    """A linear oscillator's sway and absolute acceleration."""
    sway_m = Motion(base, RATE_HZ).oscillator(period_s, 0.01, damping_ratio)
    omega = 2 * np.pi / period_s
    return sway_m, -(omega**2) * sway_m - 2 * damping_ratio * omega * np.gradient(sway_m) * RATE_HZ


def record(drift, seed=3):
    """Traces `base` and `top` of an oscillator whose peak drift is exactly `drift`."""
    rng = np.random.default_rng(seed)
    base = stochastic_motion(rng, 6.5, RATE_HZ).values
    sway_m, top = standing_on(base)
    scale = drift * HEIGHT_M / peak(sway_m)
    return {
        name: Trace(name, scale * values + rng.normal(0, 1e-4, len(base)), RATE_HZ)
        for name, values in (("base", base), ("top", top))
    }


def changed(traces, name, values=None, **fields):
    if values is not None:
        fields["values"] = values
    return traces | {name: replace(traces[name], **fields)}


def renamed(trace, name, factor=1.0):
    noise = np.random.default_rng(list(name.encode())).normal(0, 1e-3, len(trace.values))
    return replace(trace, name=name, values=factor * trace.values + noise)
