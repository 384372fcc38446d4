"""What the Diagnostics tab uses to show the model's figures."""

from django import template

from domain.damage import DamageClass
from domain.explanation import Answer
from shm_portal.display.measures import amount, measure_name

register = template.Library()


@register.filter
def signed(value: float) -> str:
    rounded = round(value, 2)
    return f"{rounded:+.2f}".replace("-", "\N{MINUS SIGN}") if rounded else "0.00"


@register.filter
def likeliest(answer: Answer) -> tuple[DamageClass, float]:
    return max(answer.probabilities.items(), key=lambda item: item[1])


@register.filter
def estimates(answer: Answer) -> list[str]:
    """Each measure's median in words, the governing one first."""
    measures = dict.fromkeys((answer.governing, *answer.medians))
    return [f"{measure_name(m).lower()} {amount(answer.medians[m], m)}" for m in measures]
