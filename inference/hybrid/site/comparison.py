"""The candidate's final verdicts beside the present model's, on the same records."""

from collections.abc import Iterable, Sequence

import numpy as np

from domain import training
from domain.assessment import Assessment
from domain.damage import GRADES, DamageClass
from inference import scores
from inference.hybrid.site.history import Measured
from inference.verdict.assessment import assess_evidence
from inference.verdict.direction import Weights


def trial(
    source: training.Source, records: Iterable[Measured], candidate: Weights, present: Weights
) -> training.Trial:
    """Each record's label is taken as its truth."""
    labels, earthquakes, damaging = [], set(), set()
    new: list[Assessment] = []
    old: list[Assessment] = []
    for record in records:
        assert record.label is not None
        labels.append(scores.grade_number(record.label))
        earthquakes.add(record.earthquake)
        if record.label != DamageClass.NONE:
            damaging.add(record.earthquake)
        new.append(assess_evidence(record.structure, record.evidence, candidate))
        old.append(assess_evidence(record.structure, record.evidence, present))
    return training.Trial(
        source=source,
        earthquakes=len(earthquakes),
        damaging=len(damaging),
        candidate=_performance(np.array(labels), new),
        present=_performance(np.array(labels), old),
    )


def _performance(true: scores.Grades, verdicts: Sequence[Assessment]) -> training.Performance:
    given = np.array([scores.grade_number(verdict.damage_class) for verdict in verdicts])
    modelled = np.array([verdict.probabilities is not None for verdict in verdicts])
    stated = np.array([[p[g] for g in GRADES] for v in verdicts if (p := v.probabilities)])
    error = scores.calibration_error(true[modelled], stated)
    return training.Performance.model_validate(
        {
            "scores": scores.class_scores(true, given) | {"calibration_error": error},
            "confusion": scores.confusion(true, given),
            "reliability": [b._asdict() for b in scores.reliability(true[modelled], stated)],
        }
    )
