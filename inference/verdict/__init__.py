"""Evidence and the model's estimate become one class, under the rules that keep it safe."""

from inference.verdict.assessment import assess, no_earthquake, out_of_service

__all__ = ["assess", "no_earthquake", "out_of_service"]
