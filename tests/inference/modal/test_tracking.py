import numpy as np
import pytest

from inference.modal.chains import Found
from inference.modal.tracking import Tracker
from inference.simulation.mode_histories import Story, history, score

A, B, C = [1, 0.5, 0, 0.1], [0, 0.1, 1, 0.5], [-0.6, 1, 0.2, 0]


def hourly(*identifications, every_h=1):
    """Each is a list of (frequency, shape)."""
    found = []
    for at, modes in enumerate(identifications):
        frequencies_hz, shapes = (np.array(part, float) for part in zip(*modes, strict=True))
        found.append(
            Found(at, at * every_h * 3600, "wxyz"[: shapes.shape[1]], frequencies_hz, shapes)
        )
    return found


def followed(found, tracker=None, origins=None):
    labels = (tracker or Tracker()).follow(found, {} if origins is None else origins)
    return [[labels[one.key, mode] for mode in range(len(one.frequencies_hz))] for one in found]


def alone(*frequencies_hz):
    return [(hz, [1]) for hz in frequencies_hz]


@pytest.mark.parametrize(
    "story",
    [
        Story(count=300, gaps=4, frost=True, crossing=True),
        Story(count=300, damage=True),
        Story(count=300, turned=True),
        Story(count=300, retired=True),
        Story(count=300, channels=1, gaps=3, frost=True),
        Story(count=60, every_h=731, damage=True),
    ],
)
def test_simulated_histories_are_followed(story):
    found, truth = history(200, story)
    result = score(truth, followed(found))
    assert result.followed > 0.95 and result.swapped < 0.01 and result.ends_followed


@pytest.mark.parametrize("drop", [0.05, 0.12, 0.3])
@pytest.mark.parametrize("shapes", [(A, B), ([1], [1])])
def test_a_mode_that_drops_stays_on_its_track_from_its_first_sighting(drop, shapes):
    before, after = ([(hz, shapes[0]), (5.0, shapes[1])] for hz in (2.0, 2.0 * (1 - drop)))
    assert followed(hourly(*[before] * 30, *[after] * 3)) == [[1, 2]] * 33


def test_one_record_long_after_shows_a_drop_where_the_shape_is_plain():
    before, after = ([(hz, A), (5.0, B)] for hz in (2.0, 1.5))
    assert followed(hourly(*[before] * 3, after, every_h=720))[-1] == [1, 2]


def test_a_mode_that_falls_onto_its_neighbours_frequency_does_not_hide_the_change():
    tracks = followed(hourly(*[alone(2.0, 2.6, 9.0)] * 30, *[alone(1.55, 2.0, 9.0)] * 12))
    assert tracks[0] == tracks[-1] == [1, 2, 3]


def test_a_spurious_mode_neither_begins_a_track_nor_stands_in_for_a_missed_mode():
    usual, odd = [(2.0, A), (5.0, B)], [(1.7, A), (5.0, B), (7.0, C)]
    assert followed(hourly(*[usual] * 20, odd, *[usual] * 5))[20] == [None, 2, None]


def test_a_mode_that_recurs_is_a_track_of_its_own_and_claims_its_first_sightings():
    tracks = followed(hourly(*[[(2.0, A)]] * 40, *[[(1.8, A), (2.0, A)]] * 8))
    assert tracks[40:] == [[2, 1]] * 8


def test_blends_of_a_close_pair_do_not_turn_a_reference_into_the_other_mode():
    turning = [
        [(2.0, np.cos(a) * np.array(A) + np.sin(a) * np.array(B))] for a in np.linspace(0, 1.57, 40)
    ]
    pair = [(2.0, A), (2.01, B)]
    tracks = followed(hourly(*[pair] * 60, *turning, *[[(1.99, B), (2.0, A)]] * 10))
    assert tracks[-1] == [2, 1]


def test_a_track_is_lost_only_if_its_sensors_could_have_shown_it():
    both = hourly(*[[(2.0, [1, 0]), (5.0, [0, 1])]] * 10, *[[(2.0, [1, 0])]] * 60)
    one = both[:10] + [f._replace(channels="w", shapes=f.shapes[:, :1]) for f in both[10:]]
    for found, expected in ((both, [False, True]), (both[:40], [False] * 2), (one, [False] * 2)):
        followed(found, tracker := Tracker())
        assert [tracker.is_lost(track) for track in tracker.tracks] == expected


def test_checkpoints_change_nothing():
    found, _ = history(3, Story(count=150, damage=True, retired=True))
    labels, origins, saved = {}, {}, Tracker().model_dump_json()
    for first in range(0, len(found), 7):
        tracker = Tracker.model_validate_json(saved)
        labels |= tracker.follow(found[first : first + 7], origins)
        saved = tracker.model_dump_json()
    assert labels == Tracker().follow(found, {})


def test_a_replay_with_earlier_data_gives_each_mode_its_number_back():
    summer, winter, origins = [(2.0, A), (2.2, B)], [(1.0, C), (2.2, A), (2.4, B)], {}
    followed(hourly(*[summer] * 5), origins=origins)
    tracks = followed(hourly(*[winter] * 5, *[summer] * 5, every_h=500), origins=origins)
    assert (tracks[0], tracks[-1]) == ([3, 1, 2], [1, 2])
