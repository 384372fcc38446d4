"""How many known modes are found, and how many false ones, beside picking the spectrum's peaks."""

from collections.abc import Callable, Sequence
from time import process_time

import numpy as np

from benchmarks.modes_population import Case, draw_case
from benchmarks.timing import Row
from inference.modal.identification import identify
from inference.signals import bridged
from inference.spectra import peaks, spectrum

SEEDS = range(1000, 1100)  # the settings were chosen on 0 to 199
NEAR = 0.01  # of its frequency, or its damping ratio if that is more
PEAK_RISE, PEAK_SEGMENTS = 3.0, 16


def rows() -> list[Row]:
    return [_scored("ssi", _identified), _scored("peak picking", _picked)]


def _identified(case: Case) -> list[float]:
    return [mode.frequency_hz for mode in identify(case.traces).modes]


def _picked(case: Case) -> list[float]:
    segment_s = case.traces[0].duration_s / PEAK_SEGMENTS
    each = (
        spectrum(bridged(t.values), t.rate_hz, segment_s, 0.42 * t.rate_hz) for t in case.traces
    )
    spectra = [one for one in each if one]
    power = np.sum([one.power for one in spectra], axis=0)
    return [peak.frequency_hz for peak in peaks(power, spectra[0].step_hz, PEAK_RISE)]


def _scored(name: str, find: Callable[[Case], Sequence[float]]) -> Row:
    errors, true, false, tones, spent_s = [], 0, 0, 0, 0.0
    for case in map(draw_case, SEEDS):
        started_s = process_time()
        left_hz = np.array(find(case))
        spent_s += process_time() - started_s
        for mode in case.modes:
            apart = np.abs(left_hz / mode.frequency_hz - 1)
            if apart.min(initial=1) < max(NEAR, mode.damping_ratio):
                errors.append(apart.min())
                left_hz = np.delete(left_hz, apart.argmin())
        true, false = true + len(case.modes), false + len(left_hz)
        tones += sum(any(abs(hz / tone - 1) < NEAR / 2 for tone in case.tones_hz) for hz in left_hz)
    median, most = 100 * np.quantile(errors, [0.5, 0.95])
    note = (
        f"{len(errors)} of {true} modes found; {false} false, of which {tones} are tones; "
        f"frequency error {median:.2f} % (median), {most:.2f} % (95th percentile)"
    )
    return Row(name, spent_s / len(SEEDS), note=note)
