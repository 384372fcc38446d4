"""A structure's natural modes, as one ambient record shows them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from domain.damage import Value


class Mode(Value):
    frequency_hz: float
    damping_ratio: float
    shape: tuple[float | None, ...] = Field(
        description="In the order of `channels`, with the largest at 1. Null for a channel that "
        "is sampled too slowly to see this mode."
    )
    frequency_scatter_hz: float = Field(default=0.0, description="One standard deviation.")
    damping_scatter: float = Field(default=0.0, description="One standard deviation.")
    collinearity: float = Field(
        default=1.0, description="MPC: 1 when all channels move in phase or against it."
    )


class Diagram(Value):
    """The spectrum and the stabilisation diagram, rounded so that one can be kept every hour."""

    spectrum_hz: tuple[float, ...] = ()
    spectrum_db: tuple[float, ...] = Field(
        default=(), description="Mean power of the channels, each over its own median."
    )
    pole_hz: tuple[float, ...] = ()
    pole_orders: tuple[int, ...] = ()
    pole_is_stable: tuple[bool, ...] = Field(
        default=(), description="Whether the pole is part of a mode."
    )


class Identification(Value):
    channels: tuple[str, ...] = Field(description="Those that were used.")
    modes: tuple[Mode, ...] = Field(description="From the lowest up.")
    harmonics_hz: tuple[float, ...] = Field(
        default=(), description="Tones of machines or the mains, which are not modes."
    )
    band_hz: tuple[float, float] = Field(default=(0.0, 0.0), description="What was searched.")
    duration_s: float = Field(default=0.0, description="Without gaps.")
    burst_s: float = Field(default=0.0, description="Of strong shaking, which was left out.")
    left_out: dict[str, str] = Field(
        default={}, description="By channel, the words that complete 'Channel X ...'."
    )
    diagram: Diagram = Diagram()


def mac(first: ArrayLike, second: ArrayLike) -> NDArray[np.float64]:
    """The modal assurance criterion: 1 for shapes that are alike, 0 for orthogonal ones.

    Each side is one shape, or one in each row; the result has an axis for each side that has
    rows. Only the channels that both know (neither None nor NaN) are compared.
    """
    a, b = (np.array(shapes, dtype=complex) for shapes in (first, second))
    knows_a, knows_b = np.isfinite(a), np.isfinite(b)
    a[~knows_a], b[~knows_b] = 0, 0
    sizes = (np.abs(a) ** 2 @ knows_b.T) * (knows_a @ np.abs(b.T) ** 2)
    return np.asarray(np.abs(a.conj() @ b.T) ** 2 / np.maximum(sizes, 1e-300))
