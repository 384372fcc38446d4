"""An ambient record's natural modes, with nothing to tune. See docs/modes.md."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from domain.errors import InputError, listed
from domain.modes import Diagram, Identification
from domain.trace import Samples, Trace
from inference.modal.bands import HIGHEST_SHARE, Band, edges_hz
from inference.modal.channels import (
    DERIVATIVES,
    Lines,
    Selection,
    lines_of,
    select,
    steps_of,
    without_burst,
)
from inference.modal.judging import judge, merged, rounded
from inference.modal.resonances import OVERLAP, Resonance, Search, search
from inference.signals import one_blas_thread

LOWEST_HZ = 0.05
FEWEST_CYCLES = 60
FEWEST_SAMPLES = 1000
LEAST_CALM_S = 300.0  # beside a burst; less is only its build-up and its tail
SPECTRUM_POINTS = 400


@one_blas_thread()
def identify(
    traces: Sequence[Trace], low_hz: float | None = None, high_hz: float | None = None
) -> Identification:
    """Over every frequency that the record can show, unless a band is given.

    Raises InputError for a record that is too short, does not move, or is one burst of shaking.
    """
    source = listed([trace.source for trace in traces if trace.source] or ["the record"], most=3)
    whole = select(traces)
    if not whole.traces:
        faults = (f"{name} {words}" for name, words in whole.left_out.items())
        raise InputError(source, f"has no channel that vibrates: {listed(list(faults), most=3)}")
    selection = without_burst(whole)
    if selection is not whole and selection.duration_s < LEAST_CALM_S:
        raise InputError(
            source,
            "holds one burst of shaking, such as an earthquake, whose own peaks would pass for "
            f"modes; send steady vibration, or {LEAST_CALM_S / 60:g} calm minutes with it",
        )
    searched_hz = _searched_hz(source, selection, low_hz, high_hz)
    bands, spectrum = _bands(selection, *searched_hz)
    searches = [search(bands.pop()) for _ in range(len(bands))]  # each frees its samples
    parts, tones_hz = judge(
        [each for found in searches for each in found.resonances],
        [hz for found in searches for hz in found.tones_hz],
    )
    first_hz, last_hz = low_hz or 0, high_hz or np.inf
    parts = [each for each in parts if first_hz <= each[0].cluster.frequency_hz <= last_hz]
    return Identification(
        channels=tuple(trace.name for trace in selection.traces),
        modes=tuple(sorted(map(merged, parts), key=lambda mode: mode.frequency_hz)),
        harmonics_hz=tuple(rounded(hz, 5) for hz in tones_hz if first_hz <= hz <= last_hz),
        band_hz=(rounded(searched_hz[0], 4), rounded(searched_hz[1], 4)),
        duration_s=round(selection.duration_s, 2),
        burst_s=round(whole.duration_s - selection.duration_s, 2),
        left_out=selection.left_out,
        diagram=_diagram(*spectrum, searches, [part for each in parts for part in each]),
    )


def _searched_hz(
    source: str, selection: Selection, low_hz: float | None, high_hz: float | None
) -> tuple[float, float]:
    rate_hz = max(trace.rate_hz for trace in selection.traces)
    top_hz = min(HIGHEST_SHARE * rate_hz, high_hz or np.inf)
    if (low_hz or LOWEST_HZ) >= top_hz:
        raise InputError(
            source, f"is searched from {low_hz or LOWEST_HZ:g} Hz, and only up to {top_hz:.3g} Hz"
        )
    needed_s = max(FEWEST_SAMPLES / rate_hz, 1.2 * FEWEST_CYCLES / top_hz)
    if selection.duration_s < needed_s:
        raise InputError(
            source,
            f"is too short for modes: it holds {selection.duration_s:.3g} s and needs "
            f"{needed_s:.3g} s; for good ones, record 1,000 periods of the lowest mode",
        )
    return max(FEWEST_CYCLES / selection.duration_s, low_hz or LOWEST_HZ), top_hz


def _bands(
    selection: Selection, low_hz: float, high_hz: float
) -> tuple[list[Band], tuple[Samples, Samples]]:
    """With the mean spectrum. One channel's lines are in memory at a time."""
    rates_hz = [trace.rate_hz for trace in selection.traces]
    # Whole tens of seconds hold a whole number of samples at every usual rate.
    unit_s = 10 if len(set(rates_hz)) > 1 else 1 / rates_hz[0]
    period_s = unit_s * fft.next_fast_len(int(selection.span_s / unit_s) + 1, real=True)
    # Those of a whole search, so that a narrow one finds the same modes.
    lowest_hz = max(FEWEST_CYCLES / selection.duration_s, min(low_hz, LOWEST_HZ))
    edges = pairwise(edges_hz(lowest_hz, HIGHEST_SHARE * max(rates_hz), rates_hz))
    bands = [
        Band(low, high, selection, period_s)
        for high, low in edges
        if low / OVERLAP < high_hz and high * OVERLAP > low_hz
    ]
    cells_hz = np.geomspace(bands[-1].low_hz, bands[0].high_hz, SPECTRUM_POINTS)
    cells = np.unique((cells_hz * period_s).astype(int))
    total, counts = np.zeros((2, len(cells) - 1))
    for at, (trace, begin_s) in enumerate(zip(selection.traces, selection.begins_s, strict=True)):
        lines = lines_of(steps_of(trace), trace.rate_hz, begin_s, period_s)
        for band in bands:
            if at in band.members:
                band.add(lines, DERIVATIVES.get(trace.quantity, 0))
        power = _in_cells(lines, cells[cells < len(lines)])
        total[: len(power)] += power
        counts[: len(power)] += 1
    return bands, ((cells[:-1] + cells[1:] - 1) / 2 / period_s, total / counts)


def _in_cells(lines: Lines, cells: NDArray[np.int64]) -> Samples:
    """Mean power between each cell's first line and the next's, over the median of those."""
    if len(cells) < 2:
        return np.zeros(0)
    power = np.add.reduceat(np.abs(lines).astype(float) ** 2, cells)[:-1] / np.diff(cells) + 1e-70
    return np.asarray(power / np.median(power))


def _diagram(
    spectrum_hz: Samples, power: Samples, searches: Sequence[Search], parts: Sequence[Resonance]
) -> Diagram:
    """Every other order is enough to see the columns."""
    shown = [np.isin(each.pole_orders, np.unique(each.pole_orders)[::-2]) for each in searches]
    hz = np.concatenate([each.pole_hz[at] for each, at in zip(searches, shown, strict=True)])
    orders = [each.pole_orders[at] for each, at in zip(searches, shown, strict=True)]
    stable_hz = [each for part in parts for each in part.cluster.frequencies_hz]
    return Diagram(
        spectrum_hz=tuple(rounded(each, 4) for each in spectrum_hz),
        spectrum_db=tuple((10 * np.log10(power)).round(1).tolist()),
        pole_hz=tuple(rounded(each, 4) for each in hz),
        pole_orders=tuple(np.concatenate(orders).tolist()),
        pole_is_stable=tuple(np.isin(hz, stable_hz).tolist()),
    )
