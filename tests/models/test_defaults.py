"""Awkward but ordinary tables, on which the default settings must be right."""

import hajipata_rs as hp
import numpy as np
import pytest
from support import close, real_data, same, shared_file

UNIT_FREE = [hp.QDA, hp.LDA, hp.NaiveBayes]


def three_blobs(seed=0, rows=900):
    """Three classes of unit spread, 2.5 apart, in five features."""
    y = np.arange(rows) % 3
    return np.random.default_rng(seed).standard_normal((rows, 5)) + 2.5 * y[:, None], y


def test_one_more_row_costs_no_accuracy():
    X, y, train = real_data("satellite")
    order = np.random.default_rng(0).permutation(np.flatnonzero(train))
    for kind, sizes in [(hp.LDA, range(10, 16)), (hp.QDA, range(66, 72))]:
        draws = [np.concatenate([order[y[order] == label][:size] for label in set(y)]) for size in sizes]
        curve = [kind().fit(X[rows], y[rows]).score(X[~train], y[~train]) for rows in draws]
        assert np.diff(curve).min() > -0.02


def test_a_tiny_class_leaves_the_large_ones_alone():
    rng, bands = np.random.default_rng(0), np.arange(40)
    smooth = np.linalg.cholesky(np.exp(-((bands[:, None] - bands) ** 2) / 50) + 1e-4 * np.eye(40))
    means = 0.012 * rng.standard_normal((4, 40))

    def draw(sizes):
        y = np.arange(4).repeat(sizes)
        return rng.standard_normal((len(y), 40)) @ smooth.T + means[y], y

    assert hp.QDA().fit(*draw([1000, 1000, 1000, 5])).score(*draw([1000, 1000, 1000, 0])) > 0.98


def test_rows_of_tiny_weight_do_not_count():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    X, fresh = rng.standard_normal((2, 2000, 20)) + 1.5 * y[:, None]
    is_light = (y == 1) & (np.arange(2000) >= 20)
    recalls = [
        hp.QDA().fit(X, y, np.where(is_light, light, 1)).score(fresh[1::2], y[1::2]) for light in (1e-6, 0)
    ]
    assert recalls[0] > 0.8
    close(*recalls, 0.1)


@pytest.mark.parametrize("kind", [hp.QDA, hp.NaiveBayes])
def test_a_class_that_is_one_point_wins_there(kind):
    y = np.arange(1000) % 5 == 0
    X = np.random.default_rng(0).standard_normal((1000, 3)) * ~y[:, None]
    model = kind().fit(X, y)
    assert model.predict([[0, 0, 0]])
    assert model.score(X, y) > 0.97


@pytest.mark.parametrize("seed", range(10))
def test_exclusive_or(seed):
    X = np.random.default_rng(seed).integers(2, size=(1000, 2))
    assert hp.QDA().fit(X, X[:, 0] ^ X[:, 1]).score(X, X[:, 0] ^ X[:, 1]) == 1


@pytest.mark.parametrize("kind", UNIT_FREE)
def test_copies_of_wide_rows_are_no_table_of_flags(kind):
    y = np.arange(45) % 3
    X, fresh = np.random.default_rng(0).standard_normal((2, 45, 30)) + 0.4 * y[:, None]
    expected = kind().fit(X, y).discriminants(fresh)
    close(kind().fit(X.repeat(10, axis=0), y.repeat(10)).discriminants(fresh), expected)
    close(kind().fit(X, y, np.full(45, 10)).discriminants(fresh), expected)


@pytest.mark.parametrize("kind", UNIT_FREE)
@pytest.mark.parametrize("share", [0.1, 0.5])
@pytest.mark.parametrize("d", [2, 3, 9])
def test_counts_of_flags_give_the_model_of_their_copies(kind, share, d):
    X = np.random.default_rng(0).random((5000, d)) < share
    for y in X[:, 0] ^ X[:, 1], X[:, 0] & X[:, 1]:
        rows, firsts, counts = np.unique(X, axis=0, return_index=True, return_counts=True)
        close(
            kind().fit(rows, y[firsts], counts).predict_proba(rows),
            kind().fit(X, y).predict_proba(rows),
            1e-7,
        )


@pytest.mark.parametrize("d", [2, 3, 4])
def test_a_class_of_one_row_more_than_features(d):
    rng, y, recalls = np.random.default_rng(0), np.arange(500 + d + 1) >= 500, []
    for _ in range(50):
        model = hp.QDA().fit(rng.standard_normal((len(y), d)) + 5 * np.eye(d)[0] * y[:, None], y)
        recalls.append(model.predict(rng.standard_normal((200, d)) + 5 * np.eye(d)[0]).mean())
    assert np.mean(recalls) > 0.9


@pytest.mark.parametrize("kind", [*UNIT_FREE, hp.RDA])
def test_a_column_of_rounding_noise_is_ignored(kind):
    X, y = three_blobs()
    noisy = np.c_[X, X[:, 0] * 0.1 / X[:, 0]]
    assert np.ptp(noisy[:, 5]) > 0
    model = kind().fit(noisy, y)
    assert model.ignored_features_.tolist() == [5]
    same(model.predict(noisy.astype(np.float32)), kind().fit(X, y).predict(X.astype(np.float32)))
    assert hp.Whitener().fit(noisy).rank_ == 5
    assert hp.Gaussian.fit(noisy).mahalanobis(noisy.astype(np.float32)).max() < 6


@pytest.mark.parametrize("kind", UNIT_FREE)
def test_rounding_noise_inside_a_class_is_no_spread(kind):
    X, y = three_blobs()
    for exact in (0.1 * (y + 1), np.where(y == 0, 0.1, X[:, 1] ** 2)):
        noisy = np.c_[X, X[:, 0] * exact / X[:, 0]]
        close(kind().fit(noisy, y).predict_proba(noisy), kind().fit(np.c_[X, exact], y).predict_proba(noisy))


def embeddings(dead_gap):
    rng, y = np.random.default_rng(0), np.arange(3000) % 3
    X = rng.standard_normal((3000, 80)) + 0.2 * rng.standard_normal((3, 80))[y]
    X[:, 7] = 1e-9 * (rng.standard_normal(3000) + dead_gap * y)
    return X, y


@pytest.mark.parametrize("kind", UNIT_FREE)
def test_a_dead_dimension_is_ignored_unless_it_separates_the_classes(kind):
    assert kind().fit(*embeddings(0.2)).ignored_features_.tolist() == [7]
    assert not len(kind().fit(*embeddings(5)).ignored_features_)
    X, y = embeddings(0.2)
    assert not len(kind().fit(X[:, :63], y).ignored_features_)
    assert not len(kind().fit(X * np.geomspace(1e-3, 1e3, 80), y).ignored_features_)


def test_a_dead_dimension_is_neither_whitened_nor_scored():
    X = embeddings(0)[0]
    assert hp.Whitener().fit(X).rank_ == 79
    gaussian = hp.Gaussian.fit(X)
    close(gaussian.mahalanobis(X + 1e-6), gaussian.mahalanobis(X), 1e-5)


def test_how_embeddings_are_stored_hardly_matters():
    file = np.load(shared_file("embeddings/clinc150.npz"))
    model, rows = hp.LDA().fit(file["X"], file["y"]), file["X_test"]
    step = np.ptp(rows) / 255
    for stored in (rows.astype(np.float16), np.rint((rows - rows.min()) / step) * step + rows.min()):
        assert np.mean(model.predict(stored) != model.predict(rows)) < 0.01


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
@pytest.mark.parametrize(("others", "spread"), [(0, 5), (40, 5), (0, 0)])
def test_a_duration_between_two_timestamps(kind, others, spread):
    rng, y = np.random.default_rng(0), np.arange(4000) % 2
    start = 1.7e9 + rng.uniform(0, 365 * 86400, 4000)
    X = np.c_[rng.standard_normal((4000, others)), start, start + rng.normal(20 + 40 * y, spread)]
    assert kind().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.99


def test_a_long_stream_still_finds_a_redundant_column():
    X, y = three_blobs(rows=300)
    X = np.c_[X, X[:, 0] + X[:, 1], X[:, 2] - 0.3 * X[:, 3], X[:, :5].sum(1)]
    moments = hp.ClassMoments("pooled")
    for row in np.random.default_rng(0).integers(300, size=50_000):
        moments.update(X[row : row + 1], y[row : row + 1])
    assert hp.LDA().fit_moments(moments).ignored_features_.tolist() == [5, 6, 7]


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.RDA])
@pytest.mark.parametrize(
    ("fill", "unit", "rows"), [(1e20, 1, [4]), (-9999, 0.001, [4]), (-3.4e38, 1, [3, 4, 5, 7])]
)
def test_rows_of_a_fill_value_are_named(kind, fill, unit, rows):
    X, y = three_blobs()
    X *= unit
    X[rows] = fill
    names = np.array(["oak", "elm", "fir"])[y]
    with pytest.raises(ValueError, match=r"class 'elm' has a few rows.*nodata"):
        kind().fit(X, names)
    assert kind().fit(X, names, nodata=fill).score(X[9:], names[9:]) > 0.98


def test_a_fill_value_without_classes():
    X = three_blobs()[0]
    X[4] = 1e20
    for fit in (hp.Gaussian.fit, hp.Whitener().fit):
        with pytest.raises(ValueError, match=r"X has a few rows.*nodata"):
            fit(X)


def test_a_wide_class_and_true_copies_are_no_fill_values():
    X, y = three_blobs()
    assert hp.QDA().fit(X * np.where(y == 1, 1e6, 1)[:, None], y).score(X[y != 1], y[y != 1]) > 0.99
    for grey in (X[:, 0], 1.7e18 + 1e15 * X[:, 0]):
        assert hp.LDA().fit(np.c_[grey, grey, grey], y).ignored_features_.tolist() == [1, 2]


def test_a_gaussian_ignores_a_copied_column():
    rng = np.random.default_rng(0)
    gauges = rng.normal(0, 10, (2000, 1)) + rng.normal(0, 0.05, (2000, 4))
    copied, reading = np.c_[gauges, gauges[:, 0]], [0, 0, 1, 0, 0]
    close(hp.Gaussian.fit(copied).mahalanobis(reading), hp.Gaussian.fit(gauges).mahalanobis(reading[:4]))
    assert hp.Gaussian.fit(copied).mahalanobis(reading) > 16
    assert np.diag(hp.Gaussian.fit(copied, shrinkage="auto").covariance).all()
