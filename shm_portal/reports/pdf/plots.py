"""An assessment's signals, and its drifts among the thresholds, drawn as vectors."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator
from reportlab.lib.colors import Color, white
from reportlab.platypus import Flowable

from domain.assessment import Assessment, DirectionResult
from domain.damage import DamageClass
from domain.flags import FLAGS
from domain.trace import Mark
from inference.evidence.timeline import Series
from shm_portal.assessments.signals import Signals
from shm_portal.display import panels
from shm_portal.display.drift_scale import BAND_WIDTH, drift_scale
from shm_portal.display.looks import LOOKS
from shm_portal.display.quantities import figure, percent
from shm_portal.display.thinning import kept_indices
from shm_portal.reports.pdf import fonts
from shm_portal.reports.pdf.style import (
    ACCENT,
    COLOURS,
    EDGE,
    INK,
    MODERATE,
    NOTE,
    RULE,
    VIOLET,
    WIDTH,
    Style,
    tint,
)
from shm_portal.reports.pdf.text import draw, shortened, width_of

BUCKETS = 900  # two to a point
_CENTRED, _RIGHT = NOTE._replace(align="centre"), NOTE._replace(align="right")
_TITLE = Style(7.5, fonts.BOLD)


def signal_plots(result: Assessment, signals: Signals) -> Iterator["SignalPlot"]:
    shown = panels.most_telling(signals.series)
    for direction in panels.deciding_first(result):
        for kind in panels.KINDS:
            indices = panels.ranked(signals.series, kind, direction.azimuth_deg)
            if series := [signals.series[index] for index in indices if index in shown]:
                flagged = [signals.series[index].label for index in indices]
                marks = {name: signals.marks.get(name, []) for name in flagged}
                yield SignalPlot(result, direction, series, marks if kind != "drift" else {})


def ticks(low: float, high: float, most: int) -> list[float]:
    found = MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high)
    return [round(float(tick), 12) + 0 for tick in found if low <= tick <= high]


class SignalPlot(Flowable):
    """Series of one kind along one direction."""

    LEFT, RIGHT, BOTTOM, TOP = 36, WIDTH - 40, 16, 100

    def __init__(
        self,
        result: Assessment,
        direction: DirectionResult,
        series: Sequence[Series],
        marks: Mapping[str, Sequence[Mark]],
    ) -> None:
        super().__init__()
        self.width, self.height = WIDTH, self.TOP + 28
        self.result, self.direction, self.series, self.marks = result, direction, series, marks
        kind = series[0].kind
        self.factor, self.unit = panels.unit_of(kind)
        reach = self.factor * max(panels.peak(one.values) for one in series)
        self.title = panels.title(kind, direction, reach)
        self.near = panels.near_thresholds(kind, direction, reach)
        self.limit = panels.axis_limit(reach, self.near)

    def x(self, time_s: np.ndarray | float) -> Any:
        return np.interp(time_s, (0, self.result.duration_s), (self.LEFT, self.RIGHT))

    def y(self, value: np.ndarray | float) -> Any:
        return np.interp(value, (-self.limit, self.limit), (self.BOTTOM, self.TOP))

    def draw(self) -> None:
        draw(self.canv, 0, self.TOP + 15, self.title, _TITLE)
        self._marks()
        self._axes()
        lines = list(zip(self.series, (ACCENT, EDGE), strict=False))
        for one, colour in reversed(lines):  # the first on top
            self._line(one, colour)
        self._thresholds()
        self._resets()
        x: float = self.LEFT
        for one, colour in lines:
            name = shortened(panels.label(one, self.direction), NOTE, 140)
            words = f"━ {name}: peak {figure(self.factor * panels.peak(one.values), self.unit)}"
            draw(self.canv, x, self.TOP + 5, words[0], NOTE._replace(colour=colour))
            draw(self.canv, x + 7, self.TOP + 5, words[2:], NOTE)
            x += width_of(words, NOTE) + 14

    def _axes(self) -> None:
        canvas = self.canv
        canvas.setStrokeColor(RULE)
        canvas.setLineWidth(0.4)
        for tick in ticks(0, self.result.duration_s, 10):
            x = float(self.x(tick))
            canvas.line(x, self.BOTTOM, x, self.TOP)
            draw(canvas, x, self.BOTTOM - 9, f"{tick:g} s", _CENTRED)
        for tick in ticks(-self.limit, self.limit, 6):
            y = float(self.y(tick))
            canvas.line(self.LEFT, y, self.RIGHT, y)
            draw(canvas, self.LEFT - 3, y - 2.5, f"{tick:g}".replace("-", "−"), _RIGHT)
        canvas.setStrokeColor(EDGE)
        canvas.rect(self.LEFT, self.BOTTOM, self.RIGHT - self.LEFT, self.TOP - self.BOTTOM)

    def _line(self, one: Series, colour: Color) -> None:
        kept = kept_indices(one.values, BUCKETS)
        xs, ys = self.x(one.start_s + kept / one.rate_hz), self.y(one.values[kept] * self.factor)
        path, is_drawing = self.canv.beginPath(), False
        for x, y in zip(xs.round(2).tolist(), ys.round(2).tolist(), strict=True):
            if np.isnan(y):
                is_drawing = False
                continue
            if not is_drawing:
                path.moveTo(x, y)
            path.lineTo(x, y)  # with round ends, a sample between two gaps is a dot
            is_drawing = True
        self.canv.setStrokeColor(colour)
        self.canv.setLineWidth(0.45)
        self.canv.setLineJoin(1)
        self.canv.setLineCap(1)
        self.canv.drawPath(path)

    def _marks(self) -> None:
        spans = {
            (round(float(self.x(mark.start_s))), round(float(self.x(mark.end_s))))
            for marks in self.marks.values()
            for mark in marks
        }
        self.canv.setFillColor(tint(MODERATE, 0.22))
        for start, end in sorted(spans):
            height = self.TOP - self.BOTTOM
            self.canv.rect(start - 1, self.BOTTOM, end - start + 2, height, stroke=0, fill=1)
        said = (f"{n} {FLAGS[m.flag].words}" for n, marks in self.marks.items() for m in marks)
        if spans:
            words = shortened(f"Shaded: {'; '.join(dict.fromkeys(said))}", NOTE, 0.55 * WIDTH)
            draw(self.canv, self.RIGHT, self.TOP + 15, words, _RIGHT._replace(colour=MODERATE))

    def _thresholds(self) -> None:
        self.canv.setDash(3, 2)
        self.canv.setLineWidth(0.5)
        for (grade, limit), side in zip(self.near.items(), cycle((1, -1))):
            self.canv.setStrokeColor(COLOURS[grade])
            for y in map(float, self.y(np.array([limit, -limit]))):
                self.canv.line(self.LEFT, y, self.RIGHT, y)
            y, style = float(self.y(side * limit)) - 2.5, NOTE._replace(colour=COLOURS[grade])
            draw(self.canv, self.RIGHT + 3, y, LOOKS[grade].word, style)

    def _resets(self) -> None:
        self.canv.setDash(0.5, 2)
        self.canv.setStrokeColor(VIOLET)
        for reset in self.result.resets:
            if reset.azimuth_deg == self.direction.azimuth_deg:
                x = float(self.x(reset.time_s))
                self.canv.line(x, self.BOTTOM, x, self.TOP)
                draw(self.canv, x, self.TOP - 4.5, "▼", _CENTRED._replace(colour=VIOLET))


class DriftBars(Flowable):
    """The measured drift, its floor and the estimate, on a bar with a quarter for each class."""

    LEFT, TRACK = 56, 13

    def __init__(self, title: str, direction: DirectionResult) -> None:
        super().__init__()
        self.title, self.scale = title, drift_scale(direction)
        self.tracks = ["Measured", *["Estimated"] * bool(self.scale.estimate)]
        self.width, self.height = WIDTH, 40 + self.TRACK * len(self.tracks)

    def x(self, place_percent: float) -> float:
        return self.LEFT + (WIDTH - self.LEFT) * place_percent / 100

    def draw(self) -> None:
        canvas, scale, top = self.canv, self.scale, self.height - 27
        draw(canvas, 0, top + 12, self.title, _TITLE)
        for number, band in enumerate(scale.bands):
            colour, left = COLOURS[DamageClass(band.name)], self.x(number * BAND_WIDTH)
            width = self.x(BAND_WIDTH) - self.LEFT
            canvas.setFillColor(tint(colour, 0.14))
            canvas.rect(left, 13, width - 1, top - 13, stroke=0, fill=1)
            draw(canvas, left + width / 2, top + 3, band.word, _CENTRED._replace(colour=colour))
        for place, limit in scale.ticks:
            draw(canvas, self.x(place), 4, percent(limit), _CENTRED)
        measured, estimated = top - self.TRACK / 2, top - 1.5 * self.TRACK
        for words, y in zip(self.tracks, (measured, estimated), strict=False):
            draw(canvas, 0, y - 2.5, words, NOTE)
        canvas.setStrokeColor(INK)
        canvas.setLineWidth(0.6)
        if scale.peak is None:
            draw(canvas, self.LEFT + 4, measured - 2.5, "no data", NOTE)
        for end, colour in ((scale.peak, white), (scale.floor, INK)):
            if end:
                canvas.setFillColor(colour)
                canvas.rect(self.LEFT, measured - 2.5, self.x(end) - self.LEFT, 5, fill=1)
        if scale.estimate:
            low, median, high = map(self.x, scale.estimate)
            canvas.setStrokeColor(ACCENT)
            canvas.setFillColor(ACCENT)
            canvas.setLineWidth(1.5)
            canvas.line(low, estimated, high, estimated)
            canvas.circle(median, estimated, 3, stroke=0, fill=1)
