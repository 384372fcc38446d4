"""Structures by class on a grid of latitude and longitude, with no base map to fetch."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from reportlab.lib.colors import white
from reportlab.platypus import Flowable

from domain.damage import DamageClass
from shm_portal.display import units
from shm_portal.reports.pdf import fonts
from shm_portal.reports.pdf.plots import ticks
from shm_portal.reports.pdf.style import COLOURS, EDGE, INK, NOTE, RULE, SHAPES, WIDTH, Style
from shm_portal.reports.pdf.text import draw, width_of

MOST_NUMBERED = 20
DEGREE_M = 111_195
LEAST_SPAN_DEG = 0.01
EPICENTRE_REACH_DEG = 0.5  # further than this and the structures' own span, it would dwarf them
_EMPHASIS = dict(zip(SHAPES, (1.7, 1.15, 1.0, 0.9, 0.6), strict=True))  # the worst first
_NUMBER = Style(6.5, fonts.BOLD)


class Site(NamedTuple):
    latitude: float | None
    longitude: float | None
    damage_class: str

    @property
    def is_placed(self) -> bool:
        return self.latitude is not None and self.longitude is not None


class SiteMap(Flowable):
    """Of sites in inspection order, at least one of which has a position."""

    LEFT, BOTTOM, TOP, INSET = 42, 12, 330, 20

    def __init__(self, sites: Sequence[Site], epicentre: Site) -> None:
        super().__init__()
        self.width, self.height = WIDTH, self.TOP + 2
        self.sites = [(n, site) for n, site in enumerate(sites, start=1) if site.is_placed]
        places = np.array([site[:2] for _, site in self.sites], float)
        self.seam_deg = _emptiest_meridian(places[:, 1])
        places[:, 1] = self._unwrapped(places[:, 1])
        self.places, self.epicentre = places, None
        if epicentre.is_placed:
            at = np.array([epicentre.latitude, self._unwrapped(np.array(epicentre.longitude))])
            reach_deg = max(np.ptp(places, axis=0).max(), EPICENTRE_REACH_DEG)
            if np.abs(places - at).max(axis=1).min() <= reach_deg:
                self.epicentre, places = tuple(at), np.vstack([places, at])
        self.middle = (places.min(axis=0) + places.max(axis=0)) / 2
        shrink = np.array([1, max(math.cos(math.radians(self.middle[0])), 0.01)])
        room = np.array([self.TOP - self.BOTTOM, WIDTH - self.LEFT])
        spans = np.maximum(np.ptp(places, axis=0) * shrink, LEAST_SPAN_DEG)
        self.per_deg = shrink * ((room - 2 * self.INSET) / spans).min()
        self.half_deg = room / 2 / self.per_deg

    def point(self, latitude: float, longitude: float) -> tuple[float, float]:
        y, x = (np.array([latitude, longitude]) - self.middle + self.half_deg) * self.per_deg
        return self.LEFT + float(x), self.BOTTOM + float(y)

    def draw(self) -> None:
        canvas = self.canv
        self._grid()
        points = [self.point(*place) for place in self.places]
        size = float(np.interp(len(points), (50, 1000, 5000), (10, 5.5, 3.5)))
        for (_, site), (x, y) in zip(self.sites[::-1], points[::-1], strict=True):  # worst on top
            own_size = size * _EMPHASIS[site.damage_class]
            style = Style(own_size, colour=COLOURS[site.damage_class], align="centre")
            middle = 0.36 if site.damage_class == DamageClass.SEVERE else 0.27  # of its glyph
            draw(canvas, x, y - middle * own_size, SHAPES[site.damage_class], style)
        if self.epicentre:
            x, y = self.point(*self.epicentre)
            draw(canvas, x, y - 5, "★", Style(15, align="centre"))
        taken: list[tuple[float, float]] = []
        for (number, _), (x, y) in zip(self.sites, points, strict=True):
            if number > MOST_NUMBERED:
                break
            if all(abs(x - left) > 14 or abs(y - low) > 7 for left, low in taken):
                taken.append((x, y))
                canvas.setFillColor(white)
                left, width = x + 0.6 * size, width_of(str(number), _NUMBER) + 1
                canvas.rect(left, y - 3.3, width, 6.6, stroke=0, fill=1)
                draw(canvas, left + 0.5, y - 2.3, str(number), _NUMBER)
        self._scale_bar()

    def _unwrapped(self, longitudes: np.ndarray) -> np.ndarray:
        return (longitudes - self.seam_deg) % 360 + self.seam_deg

    def _grid(self) -> None:
        canvas = self.canv
        (south, west), (north, east) = self.middle - self.half_deg, self.middle + self.half_deg
        canvas.setLineWidth(0.4)
        canvas.setStrokeColor(RULE)
        for latitude in ticks(max(south, -90), min(north, 90), 5):
            y = self.point(latitude, west)[1]
            canvas.line(self.LEFT, y, WIDTH, y)
            draw(
                canvas,
                self.LEFT - 3,
                y - 2.5,
                _degrees(latitude, "NS"),
                NOTE._replace(align="right"),
            )
        for longitude in ticks(west, east, 6):
            x, words = (
                self.point(south, longitude)[0],
                _degrees((longitude + 180) % 360 - 180, "EW"),
            )
            canvas.line(x, self.BOTTOM, x, self.TOP)
            draw(canvas, x, self.BOTTOM - 9, words, NOTE._replace(align="centre"))
        canvas.setStrokeColor(EDGE)
        canvas.rect(self.LEFT, self.BOTTOM, WIDTH - self.LEFT, self.TOP - self.BOTTOM)

    def _scale_bar(self) -> None:
        unit = units.distance()
        per_unit = self.per_deg[0] / unit.from_m(DEGREE_M)
        size = ticks(0, (WIDTH - self.LEFT) / per_unit, 10)[1]
        left, y = self.LEFT + 8, self.BOTTOM + 7
        self.canv.setStrokeColor(INK)
        self.canv.setLineWidth(1.5)
        self.canv.line(left, y, left + size * per_unit, y)
        draw(self.canv, left + size * per_unit + 4, y - 2.5, f"{size:g} {unit.symbol}", NOTE)


def _emptiest_meridian(longitudes: np.ndarray) -> float:
    """Where to cut the globe, so that sites on both sides of 180° stay together."""
    ordered = np.sort(longitudes)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    return float(ordered[gaps.argmax()] + gaps.max() / 2)


def _degrees(value: float, sides: str) -> str:
    return f"{abs(value):.7g}°{sides[value < 0] if value % 180 else ''}"
