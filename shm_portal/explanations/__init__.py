"""Explanations of assessments, each worked out by a worker when it is first asked for."""
