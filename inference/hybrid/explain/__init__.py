"""How the model reached an assessment, for any family of weights and each direction."""

from inference.hybrid.explain.assessment import explain

__all__ = ["explain"]
