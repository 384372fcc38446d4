"""One assessment's explanation, given only if the same files and weights still give that result."""

from collections.abc import Callable, Sequence

import numpy as np

from domain.assessment import Assessment
from domain.damage import GRADES, DamageClass
from domain.explanation import DirectionExplanation, Explanation, NotExplained
from domain.structure import Structure
from domain.trace import Trace
from inference.evidence.measure import measure
from inference.hybrid.explain.answers import answer_of
from inference.hybrid.explain.inside import Inside
from inference.hybrid.explain.reruns import Reruns
from inference.hybrid.serving import HybridModel
from inference.signals import one_blas_thread
from inference.verdict.direction import Judgement, judge

TOLERANCE = 1e-3  # another processor rounds differently
NOT_REPEATED = (
    "Today's program no longer gives this result from the same files, settings and weights, so "
    "an explanation would be of another result."
)


@one_blas_thread()
def explain(
    structure: Structure,
    traces: Sequence[Trace],
    model: HybridModel,
    assessment: Assessment,
    between_runs: Callable[[], None] = lambda: None,
) -> Explanation:
    """`traces` are those that were assessed. Raises NotExplained."""
    evidence = measure(structure, traces)
    judged = [judge(structure, axis, evidence.rate_hz, model) for axis in evidence.axes]
    modelled = [(each, each.prediction) for each in judged if each.prediction]
    if not _repeats(assessment, [each for each, _ in modelled]):
        raise NotExplained(NOT_REPEATED)
    modelled.sort(key=lambda pair: pair[0].evidence.azimuth_deg != assessment.deciding_azimuth_deg)

    answers = {
        each.evidence.azimuth_deg: answer_of(prediction, structure, each.evidence.azimuth_deg)
        for each, prediction in modelled
    }
    reruns = Reruns(structure, traces, model, evidence, answers, between_runs)
    known = {
        d.azimuth_deg
        for d in assessment.directions
        if DamageClass.UNKNOWN not in (d.damage_class, assessment.damage_class)
    } & answers.keys()
    over_time, influence = reruns.over_time(known), reruns.influence()
    by_time, directions = reruns.influence_by_time(), []
    for each, prediction in modelled:
        azimuth_deg = each.evidence.azimuth_deg
        inside = Inside(structure, each.evidence, evidence.rate_hz, model)
        rows = influence[azimuth_deg]
        if azimuth_deg not in known:
            rows = [row.model_copy(update={"without": None}) for row in rows]
        directions.append(
            DirectionExplanation(
                azimuth_deg=azimuth_deg,
                answer=answers[azimuth_deg] if azimuth_deg in known else None,
                over_time=tuple(over_time.get(azimuth_deg, ())),
                influence=tuple(rows),
                influence_by_time=tuple(by_time[azimuth_deg]),
                threshold=model.scan.threshold,
                reset_count=len(prediction.resets),
                resets=inside.triggers(prediction.resets),
                steps=inside.steps(prediction.attention),
            )
        )
    return Explanation(
        model=assessment.model or model.identity,
        duration_s=evidence.duration_s,
        directions=tuple(directions),
    )


def _repeats(assessment: Assessment, judged: Sequence[Judgement]) -> bool:
    """The same directions, resets and estimates, and the same probabilities where it decided."""
    stored = {d.azimuth_deg: e for d in assessment.directions if (e := d.estimated_peak_drift)}
    if stored.keys() != {each.evidence.azimuth_deg for each in judged}:
        return False
    for each in judged:
        assert each.prediction and each.estimate
        azimuth_deg = each.evidence.azimuth_deg
        resets_s = [r.time_s for r in assessment.resets if r.azimuth_deg == azimuth_deg]
        if resets_s != [reset.time_s for reset in each.prediction.resets]:
            return False
        if not np.isclose(each.drift, stored[azimuth_deg].median, rtol=TOLERANCE, atol=0):
            return False
        if assessment.probabilities and azimuth_deg == assessment.deciding_azimuth_deg:
            chances = [assessment.probabilities[grade] for grade in GRADES]
            if not np.allclose(each.probabilities, chances, atol=TOLERANCE):
                return False
    return True
