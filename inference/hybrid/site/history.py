"""The site's own records: measured once, and split by earthquake before anything learns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from domain.damage import GRADES, DamageClass, worst
from domain.structure import Structure
from domain.training import MOST_RECORDS
from inference.batches import Progress
from inference.evidence.axis import AxisEvidence
from inference.evidence.measure import Evidence, measure
from inference.hybrid.site.inputs import SiteRecord

HELD_OUT_EVERY = 3  # labelled earthquake
LABEL_LEEWAY = 2.0  # a threshold is a median, and damage can come sooner


@dataclass(frozen=True)
class Measured:
    earthquake: str
    structure: Structure
    evidence: Evidence
    label: DamageClass | None

    @property
    def worst_axis(self) -> AxisEvidence | None:
        """The one that a label is taken to speak of. A label names none, so all must be seen."""
        axes = self.evidence.axes
        if self.evidence.data_faults or not axes or any(a.peak_drift is None for a in axes):
            return None
        return max(axes, key=lambda axis: (axis.peak_drift or 0) / axis.thresholds.minor)

    @property
    def is_beyond_its_drift(self) -> bool:
        """The damage found is more than this shaking did, were all of it in one storey."""
        axis = self.worst_axis
        if axis is None or self.label in (None, DamageClass.NONE):
            return False
        most = max(span.drift.peak_drift * span.storeys for span in axis.spans)
        return LABEL_LEEWAY * most < axis.thresholds.limits[GRADES.index(self.label) - 1]


def measured(records: Iterable[SiteRecord], progress: Progress) -> list[Measured]:
    history: list[Measured] = []
    for record in islice(records, MOST_RECORDS):
        progress("Measuring the site's records", len(history), MOST_RECORDS)
        label = record.label if record.label in GRADES else None
        evidence = measure(record.structure, record.traces)
        history.append(Measured(record.earthquake, record.structure, evidence, label))
    return history


def split(history: Sequence[Measured]) -> tuple[list[Measured], list[Measured]]:
    """Those to learn from, and the labelled ones that are held out.

    Earthquakes are dealt from the worst down, so that both sides get their share of damage.
    """
    labels: dict[str, DamageClass] = {}
    for own in history:
        if own.label:
            labels[own.earthquake] = worst(own.label, labels.get(own.earthquake, own.label))
    dealt = sorted(labels, key=lambda earthquake: (-GRADES.index(labels[earthquake]), earthquake))
    held_out = set(dealt[1::HELD_OUT_EVERY])
    return (
        [own for own in history if own.earthquake not in held_out],
        [own for own in history if own.earthquake in held_out and own.label],
    )
