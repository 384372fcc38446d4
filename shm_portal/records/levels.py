"""Min/max levels: a channel's extremes over ever longer spans, so that no zoom loses a peak."""

import numpy as np

from domain.trace import Samples

SPANS = (32, 512, 8_192, 131_072)  # samples to an entry
LOW, HIGH, GAP = range(3)  # an entry's columns. GAP is 1 if any of its samples is absent
_BLOCK_SAMPLES = 1 << 17  # stays in the processor's cache


def build(values: Samples) -> dict[int, Samples]:
    """Each level's entries, by its span."""
    blocks = (values[at : at + _BLOCK_SAMPLES] for at in range(0, len(values), _BLOCK_SAMPLES))
    levels = {SPANS[0]: np.concatenate([merged(block, SPANS[0]) for block in blocks])}
    for finer, span in zip(SPANS, SPANS[1:], strict=False):  # noqa: RUF007
        levels[span] = merged(levels[finer], span // finer)
    return levels


def merged(entries: Samples, count: int) -> Samples:
    """One entry for each `count` entries or samples. Its extremes are NaN if all are absent."""
    starts = np.arange(0, len(entries), count)
    if entries.ndim == 1:
        lows, highs, gaps = entries, entries, np.isnan(entries)
    else:
        lows, highs, gaps = entries[:, LOW], entries[:, HIGH], entries[:, GAP] != 0
    return np.column_stack(
        [
            np.fmin.reduceat(lows, starts),
            np.fmax.reduceat(highs, starts),
            np.logical_or.reduceat(gaps, starts),
        ]
    )


def span_for(samples_each: float) -> int:
    """The coarsest level that is fine enough, or 1 for the samples themselves."""
    return max((span for span in SPANS if span <= samples_each), default=1)
