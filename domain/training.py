"""What training for a site needs, and what it reports. Reading it needs no torch."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field, computed_field

from domain.damage import GRADES, DamageClass, Value
from domain.structure import Structure

FEWEST_EARTHQUAKES = 3  # recorded, where no frequency is stated
MOST_RECORDS = 40
MOST_TWIN_STOREYS = 40
CONVINCING_EARTHQUAKES = 30  # with fewer, one model's lead is within chance

Source = Literal["twin", "site"]


class CurvePoint(Value):
    """The losses after one epoch."""

    stage: str
    epoch: int
    training_loss: float
    validation_loss: float


class ReliabilityBin(Value):
    """The verdicts that were given with about the same confidence."""

    confidence: float = Field(description="Their mean stated probability.")
    accuracy: float = Field(description="The share of them that was right.")
    cases: int


class Performance(Value):
    """One model's final verdicts on held-out records. `unknown` counts as an error."""

    scores: dict[str, float | None] = Field(
        description="accuracy, macro_f1, severe_recall, false_alarm_rate, missed_damage_rate, "
        "calibration_error and others; null where no record bears on it."
    )
    confusion: dict[DamageClass, dict[DamageClass, int]] = Field(
        description="Counts by true class, then by the class given."
    )
    reliability: tuple[ReliabilityBin, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def errors(self) -> int:
        return sum(sum(row.values()) - row[true] for true, row in self.confusion.items())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def missed_damage(self) -> int:
        """Damaged, and called `none`."""
        return sum(self.confusion[true][DamageClass.NONE] for true in GRADES[1:])


class Trial(Value):
    """Both models on the same held-out earthquakes."""

    source: Source = Field(
        description="Simulated on the twin, or recorded at the site and labelled by inspectors."
    )
    earthquakes: int
    damaging: int = Field(description="How many of them did damage.")
    candidate: Performance
    present: Performance

    @property
    def misses_more(self) -> bool:
        return self.candidate.missed_damage > self.present.missed_damage


class Comparison(Value):
    twin: Trial
    site: Trial | None = Field(description="Null when no labelled earthquake was held out.")
    notes: tuple[str, ...] = Field(
        default=(), description="What the twin was fitted to, and what was left out."
    )

    @property
    def trials(self) -> tuple[Trial, ...]:
        return (self.twin, self.site) if self.site else (self.twin,)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> tuple[str, ...]:
        """Reasons not to promote the candidate."""
        found = []
        for trial in self.trials:
            where = "simulated earthquakes" if trial.source == "twin" else "site's own earthquakes"
            new, old = trial.candidate, trial.present
            if trial.misses_more:
                found.append(
                    f"The candidate calls damage “none” more often than the present model on the "
                    f"{where}: {new.missed_damage} against {old.missed_damage}."
                )
            if new.errors > old.errors:
                found.append(
                    f"The candidate makes more errors than the present model on the {where}: "
                    f"{new.errors} against {old.errors}."
                )
        return tuple(found)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cautions(self) -> tuple[str, ...]:
        """How far these figures can be trusted."""
        found = [
            "The simulated earthquakes flatter the candidate: it learned from the same twin, "
            "and the real structure may differ from that twin."
        ]
        if self.twin.candidate.errors == self.twin.present.errors:
            found.append("Even there, it makes no fewer errors than the present model.")
        if self.site is None:
            found.append("No labelled earthquake of this site was held out to test it.")
        elif self.site.earthquakes < CONVINCING_EARTHQUAKES:
            found.append(
                f"The site's held-out earthquakes, {self.site.earthquakes} in all, are too few "
                "to show that either model is better."
            )
        if self.site and not self.site.damaging:
            found.append("None of them did damage, so they cannot show that damage is found.")
        return tuple(found)


def shortfall(structure: Structure, earthquakes: int) -> Sequence[str]:
    """What is lacking, and how much is needed: a sentence each. Empty when training can start.

    `structure` has the channels now in service; `earthquakes` counts those that it has recorded.
    """
    lacks = []
    if (structure.storeys or 1) > MOST_TWIN_STOREYS:
        lacks.append(
            f"A twin can have up to {MOST_TWIN_STOREYS} storeys, and this structure has "
            f"{structure.storeys}."
        )
    if structure.kind == "timber-hall" and structure.storeys is None:
        lacks.append("A hall's twin needs its number of tiers, given as its storeys.")
    if structure.kind == "timber-hall" and structure.isolation:
        lacks.append("A hall on isolators cannot be given a twin.")
    if not any(c.is_horizontal_accelerometer and c.role != "abutment" for c in structure.channels):
        lacks.append("Training needs a horizontal accelerometer in service, and there is none.")
    if structure.isolation and earthquakes < FEWEST_EARTHQUAKES:
        lacks.append(
            f"On isolators, training needs {FEWEST_EARTHQUAKES} recorded earthquakes, since a "
            f"measured frequency may be the isolators' own. {_wanting(earthquakes)}"
        )
    elif not structure.frequencies_hz and earthquakes < FEWEST_EARTHQUAKES:
        lacks.append(
            f"Training needs a measured frequency in the description, or {FEWEST_EARTHQUAKES} "
            f"recorded earthquakes. {_wanting(earthquakes)}"
        )
    return lacks


def _wanting(earthquakes: int) -> str:
    are = "is" if earthquakes == 1 else "are"
    return f"There {are} {earthquakes}: {FEWEST_EARTHQUAKES - earthquakes} more would do."
