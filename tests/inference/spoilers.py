"""The ways in which a real sensor or logger fails. Each takes samples and their rate."""

import numpy as np
from scipy import signal


def noise(values, size):
    return np.random.default_rng(int(np.abs(values).argmax())).normal(0, size, len(values))


def _top(values):
    return np.abs(values).max()


def _during(fill, start_s, stop_s=None):
    """Times count from the first strong motion."""

    def spoil(values, rate_hz):
        onset = int(np.argmax(np.abs(values) > 0.25 * _top(values)))
        stop = None if stop_s is None else onset + round(stop_s * rate_hz)
        span = slice(max(onset + round(start_s * rate_hz), 0), stop)
        spoiled = values.copy()
        spoiled[span] = fill(values, span)
        return spoiled

    return spoil


FILLS = {
    "a gap": lambda values, span: np.nan,
    "zeros": lambda values, span: 0.0,
    "frozen": lambda values, span: values[span.start],
    "noise": lambda values, span: noise(values, 1e-4 * _top(values))[span],
}
SPANS = {"from the onset": (-0.3, None), "through the shaking": (-0.3, 12), "until late": (-99, 12)}

SPOILERS = {
    "all zeros": lambda v, hz: 0 * v,
    "stuck at the rail": lambda v, hz: np.full_like(v, 19.6),
    "all absent": lambda v, hz: np.full_like(v, np.nan),
    "noise only": lambda v, hz: noise(v, 1e-3),
    "loud noise only": lambda v, hz: noise(v, 0.3),
    "noise with a spike": lambda v, hz: noise(v, 1e-3) + 3.0 * (np.arange(len(v)) == 900),
    "wandering": lambda v, hz: np.cumsum(noise(v, 1e-5)),
    "mains hum": lambda v, hz: 0.02 * np.sin(np.arange(len(v)) / hz * 251) + noise(v, 1e-4),
    "one count of flicker": lambda v, hz: 0.01 * np.round(noise(v, 0.4)),
    "clipped at a half": lambda v, hz: v.clip(-0.5 * _top(v), 0.5 * _top(v)),
    "clipped at a twentieth": lambda v, hz: v.clip(-0.05 * _top(v), 0.05 * _top(v)),
    "clipped on one side": lambda v, hz: np.minimum(v, 0.3 * _top(v)),
    "clipped under noise": lambda v, hz: (
        v.clip(-0.1 * _top(v), 0.1 * _top(v)) + noise(v, 2e-4 * _top(v))
    ),
    "clipped, then filtered": lambda v, hz: signal.sosfiltfilt(
        signal.butter(4, 20, fs=hz, output="sos"), v.clip(-0.05 * _top(v), 0.05 * _top(v))
    ),
    "saturating softly": lambda v, hz: 0.05 * _top(v) * np.tanh(v / (0.05 * _top(v))),
    "a unit a thousand times too large": lambda v, hz: 981 * v,
    "half the packets lost": lambda v, hz: np.where(np.arange(len(v)) // 50 % 2, np.nan, v),
    "tilted by 3 degrees": lambda v, hz: v + 0.5 * (np.arange(len(v)) > np.abs(v).argmax()),
    "stalled for 3 s": lambda v, hz: np.delete(v, np.abs(v).argmax() + np.arange(round(3 * hz))),
    "cut at the onset": lambda v, hz: v[: np.argmax(np.abs(v) > 0.25 * _top(v))],
    "cut at the peak": lambda v, hz: v[: np.abs(v).argmax() + 1],
} | {f"{fill} {span}": _during(FILLS[fill], *SPANS[span]) for fill in FILLS for span in SPANS}
