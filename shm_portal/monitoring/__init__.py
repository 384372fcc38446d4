"""Baselines of healthy behaviour, the scores that they give, and their alarms."""
