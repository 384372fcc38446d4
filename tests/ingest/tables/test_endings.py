"""A last line with no line end, in a column whose numbers vary in length."""

import numpy as np
import pytest

VALUES = np.random.default_rng(0).normal(0, 0.05, 1200)
SPELLINGS = {
    "7 digits": lambda value: f"{value:.7g}",
    "6 decimals": lambda value: str(round(value, 6)),
    "in full": repr,
    "counts": lambda value: str(round(value * 1e7)),
}


def lines(spell):
    return ["t (s),a (m/s2)", *(f"{n / 100},{spell(x)}" for n, x in enumerate(VALUES.tolist()))]


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_cut_of_three_digits_or_more_is_flagged(read, spell):
    text = "\n".join([*lines(spell), f"12.0,{spell(-0.034567891234567893)}"])
    for length in range(text.rindex(","), len(text) - 3):
        (trace,) = read(text[:length])
        assert (len(trace.values), trace.flags) == (1200, ("truncated",)), text[:length][-20:]


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_whole_file_keeps_its_last_row(read, spell):
    rows, flagged = lines(spell), 0
    for count in range(1150, 1200):
        (trace,) = read("\n".join(rows[: count + 1]))
        assert len(trace.values) == count - len(trace.flags)
        flagged += len(trace.flags)
    assert flagged <= 2  # a number that is short by chance looks the same as a cut one


def test_a_rising_last_column_is_not_taken_for_a_lost_exponent(read):
    (trace,) = read("a (g),t (s)\n" + "\n".join(f"0.5,{n / 100:.2f}" for n in range(300)))
    assert (len(trace.values), trace.flags) == (300, ())
