"""Inspectors' findings as rows to learn from. They may raise a verdict, and never lower one.

Inspectors miss hidden damage, and most visits find none. A finding also names no direction.
"""

from collections.abc import Sequence

import numpy as np

from domain.damage import GRADES
from inference.hybrid.dataset import Dataset, unlabelled
from inference.hybrid.serving import HybridModel
from inference.hybrid.site.history import Measured
from inference.verdict.direction import judge

MOST_REPEATS = 10
LARGEST_SHARE = 0.01  # of the training rows, so that one mistaken finding cannot rule


def labelled_row(record: Measured, shipped: HybridModel) -> Dataset | None:
    """The strongest window of the direction that drifted most. None if it must not be learned."""
    axis, rate_hz = record.worst_axis, record.evidence.rate_hz
    if record.label is None or axis is None or record.is_beyond_its_drift:
        return None
    grade = GRADES.index(record.label)
    verdict = judge(record.structure, axis, rate_hz, shipped)
    if (
        not verdict.prediction
        or grade < GRADES.index(verdict.grade)
        or (verdict.doubts and not grade)
    ):
        return None
    family = shipped.family
    windows = family.windows_of(record.structure, axis, rate_hz)
    index = int(windows.anchors[:, 0].argmax())
    row = unlabelled(windows, index, family.preset.measures, record.structure, axis.azimuth_deg)
    return row | {"grade": np.array(grade)}


def repeated(rows: Sequence[Dataset], twin_cases: int) -> list[Dataset]:
    """A finding of damage counts as several simulated cases; a finding of none, as one."""
    damaged = [row for row in rows if row["grade"]]
    more = min(MOST_REPEATS, int(LARGEST_SHARE * twin_cases) // max(len(damaged), 1))
    return [*rows, *damaged * more]
