"""Input that people really have is taken, and a slip gets its cause."""

import hajipata_rs as hp
import numpy as np
import pytest

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = RNG.normal(size=(90, 4)) + Y[:, None]


def test_a_second_argument_is_never_taken_for_weights():
    for call in (hp.Gaussian.fit, hp.mean, hp.correlation):
        with pytest.raises(TypeError):
            call(X, Y)
    with pytest.raises(TypeError):
        hp.covariance(X, 0, Y)


def test_a_flat_array_is_one_column():
    assert hp.mean([1, 2, 6]).tolist() == [3]
    assert hp.covariance([1, 3], ddof=1).tolist() == [[2]]
