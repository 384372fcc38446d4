"""Figures and times as people read them, in a page, a report or an alert."""
