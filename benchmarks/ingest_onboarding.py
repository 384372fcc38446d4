"""An ambient record's spectra, and a portfolio's spreadsheet, without the database."""

import numpy as np
from scipy import signal

from benchmarks.timing import Row, best_s
from domain.structure import Structure
from domain.trace import Trace
from inference.ambient import resting
from ingest import portfolio
from ingest.source import SourceFile


def rows() -> list[Row]:
    structure = _building("tower", 32)
    noise = np.random.default_rng(0).normal(0, 1e-3, (32, 30 * 60 * 200))
    traces = [Trace(c.name, row, 200.0) for c, row in zip(structure.channels, noise, strict=True)]
    structures = [_building(f"site-{number}", 10) for number in range(1000)]
    file = SourceFile("portfolio.xlsx", portfolio.write_workbook(structures))
    return [
        Row(
            "ambient",
            best_s(lambda: resting(structure, traces), 3),
            best_s(lambda: signal.welch(noise, 200.0, nperseg=16_384), 3),
            "32 channels x 30 min x 200 Hz; peer: scipy's Welch spectra alone",
        ),
        Row(
            "portfolio_plan",
            best_s(lambda: portfolio.plan_of(portfolio.read_book(file), {}), 2),
            note="1,000 structures x 10 channels, read and validated",
        ),
        Row("portfolio_export", best_s(lambda: portfolio.write_workbook(structures), 2)),
    ]


def _building(slug: str, count: int) -> Structure:
    channels = [
        {"name": f"c{number}", "height_m": 3 * (number // 4), "azimuth_deg": 90 * (number % 2)}
        for number in range(count)
    ]
    frame = {"kind": "building", "system": "C1", "code_level": "low", "storeys": 7, "height_m": 21}
    return Structure.model_validate(frame | {"name": slug, "slug": slug, "channels": channels})
