"""What an assessment will be able to say of a structure, and what would let it say more."""

from inference.readiness.structure import readiness

__all__ = ["readiness"]
