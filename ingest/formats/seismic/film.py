"""Records digitised from film, which give a time before each value."""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from ingest import uneven
from ingest.reading import Reading

# An operator picked few points where the trace was straight, so a long step is not yet a gap.
_LONGEST_STEP_S = 0.1
_RETRACED_S = 0.02
_LOWEST_RATE_HZ = 100
_LONGEST_S = 3600


def from_pairs(pairs: Reading) -> Reading:
    """Given a reading whose values alternate time and acceleration. Raises ValueError."""
    times_s, values = pairs.values[0::2], pairs.values[1::2]
    reached_s = np.maximum.accumulate(times_s)
    is_in_order = (reached_s - times_s <= _RETRACED_S).all()
    if len(times_s) != len(values) or not (
        is_in_order and -1 < times_s[0] < reached_s[-1] < _LONGEST_S
    ):
        raise ValueError("is damaged: its times are out of order")
    # Rounding and the digitiser's own play repeat a time now and then.
    is_new = np.diff(reached_s, prepend=-np.inf) > 0
    times_s, values = times_s[is_new], values[is_new]
    steps_s = np.diff(times_s)
    if np.ptp(steps_s) < 1e-6:
        evened = replace(pairs, values=values, rate_hz=round(1 / float(steps_s.mean()), 6))
    else:
        # As many samples as were picked, outside the gaps.
        unbroken_s = steps_s[steps_s <= _LONGEST_STEP_S]
        rate_hz = max(len(unbroken_s) / float(unbroken_s.sum() or 1), _LOWEST_RATE_HZ)
        _, _, (values,), marks = uneven.evened(
            times_s, [values], rate_hz=rate_hz, longest_step_s=_LONGEST_STEP_S
        )
        evened = replace(pairs, values=values, rate_hz=rate_hz, marks=marks)
    first_s = float(times_s[0])
    if pairs.start:
        return replace(evened, start=pairs.start + timedelta(seconds=first_s))
    return replace(evened, elapsed_start_s=first_s)
