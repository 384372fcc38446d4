"""What an engineer should know of how a candidate was made."""

from collections.abc import Iterator, Sequence

from domain.damage import DamageClass
from inference.hybrid.site.history import Measured
from inference.hybrid.site.twin import AxisTwin

POOR_MISFIT = 0.3


def of_axis(axis: AxisTwin) -> str:
    known, along = axis.known, f"Along {axis.known.azimuth_deg:g}° the twin"
    if known.records:
        fit = f"{along} is fitted to {_counted(len(known.records), 'record')}"
        fit += f", with a misfit of {100 * axis.misfit:.0f} %."
        poor = (
            " That is poor: the structure does not move as the twin's plain stack of storeys "
            "does, so the twin was kept wide. Expect little gain."
        )
        return fit + (poor if axis.misfit > POOR_MISFIT else "")
    if known.seen_hz or known.stated_hz:
        return (
            f"{along} knows frequencies alone, so expect little gain. Earthquakes recorded at "
            "the base and above it, on one clock, would show how stiffness is spread."
        )
    return f"{along} knows only the description: nothing was measured in that direction."


def of_labels(history: Sequence[Measured], learned: int) -> Iterator[str]:
    labelled = [record for record in history if record.label]
    if labelled:
        yield f"It learned from {learned} of {_counted(len(labelled), 'labelled record')}."
    if learned < len(labelled):
        yield (
            "A label is left out when its record is faulty or measures no drift, and when it is "
            "below the shipped model's verdict: inspectors can miss damage."
        )
    for label in DamageClass:
        if count := sum(own.is_beyond_its_drift and own.label == label for own in labelled):
            yield (
                f"Inspectors found {label.value} damage after {_counted(count, 'record')} whose "
                "drift was far too small for it, which was not learned. If that damage was new, "
                "lower the thresholds."
            )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
