import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domain.shaking import Grid, Source
from inference.shaking import Origin, distances_km, estimates, from_grid, from_origin

NOWHERE = np.empty((0, 2))


def test_a_degree_of_the_equator_across_the_date_line():
    assert distances_km(np.array([[0, 179.5]]), 0, -179.5) == pytest.approx(111.19, abs=0.01)


def test_the_attenuation_law_at_its_worked_value():
    # log A = -1.02 + 0.249 x 6.5 - log 7.3 - 0.00255 x 7.3
    at_the_epicentre = from_origin(np.array([[34.0, -118]]), Origin(6.5, 34, -118))
    assert at_the_epicentre / 9.80665 == pytest.approx(0.521, abs=0.001)


def test_a_grid_is_read_between_its_nodes_and_across_the_date_line():
    grid = Grid(179, 181, -1, 1, np.array([[0, 2], [4, 6]], np.float32))
    places = np.array([[0, 180], [-1, -179], [1, 179], [2, 180], [np.nan, np.nan]])
    np.testing.assert_allclose(from_grid(places, grid), [3, 2, 4, np.nan, np.nan])


def test_each_place_takes_the_best_source_that_reaches_it():
    places = np.array([[0.0, 0], [1, 0], [3, 0], [np.nan, np.nan]])
    grid = Grid(-0.1, 0.1, -0.1, 0.1, np.full((2, 2), 0.7, np.float32))
    found = estimates(places, np.array([[1.0, 0]]), np.array([2.0]), Origin(6, 3, 0), grid)
    assert [source for _, source in found] == list(Source)
    assert [found[0][0], found[1][0]] == pytest.approx([0.7, 2.0])


def test_nothing_is_estimated_from_nothing():
    assert estimates(np.array([[0.0, 0]]), NOWHERE, np.empty(0)) == [None]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 12))
def test_an_estimate_within_a_town_lies_between_its_recorders(seed, count):
    rng = np.random.default_rng(seed)
    recorded = rng.uniform(0.1, 9, count)
    found = estimates(rng.uniform(0, 0.15, (20, 2)), rng.uniform(0, 0.15, (count, 2)), recorded)
    assert all(recorded.min() - 1e-9 <= peak <= recorded.max() + 1e-9 for peak, _ in found)
