"""`symmetric_eigen` on matrices that are hard for divide and conquer, against NumPy."""

import hajipata_rs as hp
import numpy as np
import pytest
from support import same


def tridiagonal(diagonal, beside):
    return np.diag(diagonal * 1.0) + np.diag(beside, 1) + np.diag(beside, -1)


def with_values(values, rng):
    basis = np.linalg.qr(rng.normal(size=(len(values), len(values))))[0]
    return basis * values @ basis.T


MATRICES = {
    "covariance": lambda n, rng: np.cov(rng.normal(size=(n, 3 * n))),
    "indefinite": lambda n, rng: rng.normal(size=(n, n)),
    "low rank": lambda n, rng: np.cov(rng.normal(size=(n, 5))),
    "ones": lambda n, rng: np.ones((n, n)),
    "identity": lambda n, rng: np.eye(n),
    "three values": lambda n, rng: with_values(np.arange(n) % 3, rng),
    "close values": lambda n, rng: with_values(1 + 1e-13 * rng.normal(size=n), rng),
    "geometric values": lambda n, rng: with_values(np.geomspace(1, 1e-30, n), rng),
    "mixed units": lambda n, rng: np.cov(rng.normal(size=(n, 3 * n)) * np.geomspace(1e-70, 1e70, n)[:, None]),
    "graded": lambda n, rng: tridiagonal(np.geomspace(1, 1e-300, n), np.geomspace(0.1, 1e-300, n - 1)),
    "second differences": lambda n, rng: tridiagonal(np.full(n, 2), -np.ones(n - 1)),
    "no diagonal": lambda n, rng: tridiagonal(np.zeros(n), np.sqrt(np.arange(1, n))),
    "Wilkinson": lambda n, rng: tridiagonal(abs(np.arange(n) - n // 2), np.ones(n - 1)),
    "glued": lambda n, rng: tridiagonal(abs(np.arange(n) % 21 - 10), 1e-12 ** (np.arange(1, n) % 21 == 0)),
    "weak links": lambda n, rng: tridiagonal(rng.normal(size=n), 10 ** rng.uniform(-18, 0, n - 1)),
    "blocks": lambda n, rng: np.kron(np.eye(n // 5), rng.normal(size=(5, 5))),
}


@pytest.mark.parametrize("name", MATRICES)
def test_the_decomposition_holds_to_rounding(simd, name):
    for size in (25, 26, 49, 97, 210):
        matrix = MATRICES[name](size, np.random.default_rng(size))
        matrix = matrix + matrix.T
        (values, vectors), expected = hp.symmetric_eigen(matrix), np.linalg.eigvalsh(matrix)[::-1]
        tolerance = 3e-14 * abs(expected).max()
        assert abs(values - expected).max() <= tolerance
        assert abs(matrix @ vectors - vectors * values).max() <= tolerance
        assert abs(vectors.T @ vectors - np.eye(len(matrix))).max() <= 3e-14


def test_threads_change_no_digit(threads):
    matrix = MATRICES["covariance"](300, np.random.default_rng(0))
    expected = hp.symmetric_eigen(matrix)
    for count in (1, 7):
        threads(count)
        for ours, theirs in zip(hp.symmetric_eigen(matrix), expected, strict=True):
            same(ours, theirs)
