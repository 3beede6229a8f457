"""Labels are those of float64 arithmetic, however near a boundary a row is."""

import hajipata_rs as hp
import numpy as np
import pytest
import reference
from support import STREAMING, bisect, blobs, float64_labels, same


def stretched(X, condition):
    d = X.shape[1]
    rotation = np.linalg.qr(np.random.default_rng(3).standard_normal((d, d)))[0]
    return X * np.geomspace(1, condition**-0.5, d) @ rotation


def around(rows, spread, count, seed=0):
    """Rows nudged off the boundary by every order of magnitude, so that some fall just outside the bound."""
    rng = np.random.default_rng(seed)
    picked = rows[rng.integers(len(rows), size=count)]
    return picked + (spread[rng.integers(len(spread), size=count)]) * 10 ** rng.uniform(-12, 0, (count, 1))


@pytest.mark.parametrize("kind", STREAMING)
@pytest.mark.parametrize(
    ("dtype", "scale"), [(np.float32, 1), (np.int32, 300), (np.uint16, 100), (np.int64, 1e6)]
)
@pytest.mark.parametrize("offset", [0, 1e4])
def test_narrow_types_get_the_labels_of_float64(kind, dtype, scale, offset, simd):
    X, y = blobs(700, 9, 4, gap=1)
    X = ((X - (X.min() if dtype is np.uint16 else 0)) * scale + offset).astype(dtype)
    model = kind().fit(X, y)
    rows = np.concatenate([bisect(model, X, 30), X, X, X])
    rows = rows[np.random.default_rng(0).permutation(len(rows))]
    same(model.predict(rows), float64_labels(model, rows))
    same(model.predict(rows), model.predict(rows.astype(float)))


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.NaiveBayes])
@pytest.mark.parametrize(("offset", "condition"), [(0, 1), (1e9, 1), (0, 1e4), (1e9, 1e10)])
@pytest.mark.parametrize("d", [3, 21, 70])
def test_rows_at_every_distance_from_a_boundary(kind, offset, condition, d, simd):
    X, y = blobs(300, d, 4, gap=1.5)
    X = stretched(X, condition) + offset
    model = kind().fit(X, y)
    # Screening stops where most rows are doubtful, so the hard rows are mixed among plain ones.
    rows = X[np.arange(24_000) % len(X)]
    rows[::4] = around(bisect(model, X), X - X.mean(0), 6000)
    same(model.predict(rows), float64_labels(model, rows))


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
def test_a_million_bisected_rows_at_a_large_offset_and_condition(kind, simd):
    X, y = blobs(420_000, 5, 3, gap=2)
    X = stretched(X, 1e10) * 1e4 + 1e9
    model = kind().fit(X, y)
    assert np.linalg.cond(model.gaussian(0).covariance) > 1e9
    X = X[np.argsort(y, kind="stable")]
    rows = bisect(model, X, 36)
    assert len(rows) >= 1_000_000
    same(model.predict(rows), float64_labels(model, rows))


@pytest.mark.parametrize("d", [16, 50, 230])
def test_pruning_on_sorted_rows_changes_nothing(d, simd):
    X, y = blobs(3 * d + 100, d, 6, gap=9)
    order = np.argsort(y, kind="stable").repeat(5)
    same(hp.QDA().fit(X, y).predict(X[order]), reference.Model("QDA", X, y).predict(X)[order])


@pytest.mark.parametrize("kind", STREAMING)
@pytest.mark.parametrize("size", [1e-45, 1e-20, 1e10, 1e19, 1e25, 1e39, 1e100])
def test_rows_that_float32_cannot_hold(kind, size, simd):
    X, y = blobs()
    model = kind().fit(X, y)
    X[::7] *= size
    same(model.predict(X), float64_labels(model, X))
