"""Identifications with known modes, stored without being computed."""

import numpy as np

from domain.hourly import HOUR
from domain.modes import Diagram, Identification, Mode
from shm_portal.modal import identifying, models, storing


def outcome(channels, frequencies_hz):
    """Its nth mode has n - 1 nodes along the channels."""
    places = (np.arange(len(channels)) + 1) / len(channels)
    shapes = [np.sin((n + 0.5) * np.pi * places) for n in range(len(frequencies_hz))]
    modes = [
        Mode(
            frequency_hz=hz,
            damping_ratio=0.02,
            shape=(shape / np.abs(shape).max()).round(3).tolist(),
        )
        for hz, shape in zip(frequencies_hz, shapes, strict=True)
        if hz
    ]
    diagram = Diagram(
        spectrum_hz=(0.5, 2, 20),
        spectrum_db=(0, 30, 0),
        pole_hz=(2, 7),
        pole_orders=(10, 12),
        pole_is_stable=(True, False),
    )
    return Identification(
        channels=channels, modes=modes, harmonics_hz=(12.5,), band_hz=(0.5, 20), diagram=diagram
    )


def store_hours(structure, start, frequencies_by_hour):
    """As hours of its stream. None stands for a mode that is not found."""
    channels = tuple(structure.channels.values_list("name", flat=True))
    rows = []
    for hour, frequencies_hz in enumerate(frequencies_by_hour):
        middle = start + (hour + 0.5) * HOUR
        rows.append(models.Identification(structure=structure, duration_s=3600, middle=middle))
        storing.save(rows[-1], outcome(channels, frequencies_hz))
    return rows


def catch_up(structure):
    while identifying.catch_up(structure):
        pass
