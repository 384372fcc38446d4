"""What the Diagnostics tab uses to show the model's figures."""

from django import template

from domain.damage import DamageClass, Measure
from domain.explanation import Answer
from shm_portal.display import quantities

register = template.Library()


@register.filter
def signed(value: float) -> str:
    rounded = round(value, 2)
    return f"{rounded:+.2f}".replace("-", "\N{MINUS SIGN}") if rounded else "0.00"


@register.filter
def likeliest(answer: Answer) -> tuple[DamageClass, float]:
    return max(answer.probabilities.items(), key=lambda item: item[1])


@register.filter
def estimate(answer: Answer) -> str:
    """The median of its governing measure, with that measure's name."""
    median = answer.medians[answer.governing]
    words: dict[Measure, str] = {
        "drift": f"drift {quantities.percent(median)}",
        "strain": f"strain {quantities.figure(median)} of yield",
        "residual": f"residual {quantities.small_length(median)}",
        "frequency": f"frequency down {quantities.percent(median)}",
    }
    return words[answer.governing]
