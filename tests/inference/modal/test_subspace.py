import numpy as np
import pytest

from inference.modal.subspace import covariances


@pytest.mark.parametrize(("count", "lags"), [(101, 1), (100, 16), (20_003, 17), (64, 42)])
def test_covariances_are_the_plain_sums(count, lags):
    rows = np.random.default_rng(count).standard_normal((5, count), dtype=np.float32)
    plain = [rows[:, lag:] @ rows[:2, : count - lag].T / count for lag in range(lags)]
    assert covariances(rows, rows[:2], lags) == pytest.approx(np.array(plain), abs=1e-5)
