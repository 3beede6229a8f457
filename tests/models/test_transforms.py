import hajipata_rs as hp
import numpy as np
import pytest
from support import TRANSFORMS, blobs, close, same

METHODS = ["pca", "zca", "cholesky"]


def eigen(covariance):
    values, vectors = np.linalg.eigh(covariance)
    vectors *= np.sign(vectors[np.abs(vectors).argmax(0), np.arange(len(values))])
    return values[::-1], vectors[:, ::-1]


@pytest.mark.parametrize("d", [1, 2, 3, 5, 14, 67, 301])
@pytest.mark.parametrize("ddof", [0, 1])
def test_against_numpy(d, ddof, simd):
    X = blobs(2 * d + 33, d)[0] * np.linspace(1, 3, d)
    centred, covariance = X - X.mean(0), np.atleast_2d(np.cov(X.T, ddof=ddof))
    values, vectors = eigen(covariance)
    matrices = {
        "pca": (vectors / np.sqrt(values)).T,
        "zca": vectors / np.sqrt(values) @ vectors.T,
        "cholesky": np.linalg.inv(np.linalg.cholesky(covariance)),
    }
    cases = [(hp.Standardizer(ddof), centred / X.std(0, ddof=ddof)), (hp.Decorrelator(ddof), X @ vectors)]
    cases += [(hp.Whitener(method, ddof=ddof), centred @ matrix.T) for method, matrix in matrices.items()]
    for transform, expected in cases:
        close(transform.fit_transform(X), expected)
        close(transform.inverse_transform(expected), X)
        close(transform.mean_, X.mean(0))
    standardizer, decorrelator, *whiteners = (transform for transform, _ in cases)
    close(standardizer.scale_, X.std(0, ddof=ddof))
    close(decorrelator.components_, vectors.T)
    close(decorrelator.explained_variance_, values)
    close(whiteners[0].explained_variance_, values)
    for whitener in whiteners:
        close(whitener.matrix_, matrices[whitener.method])
        assert whitener.rank_ == d


@pytest.mark.parametrize(
    "scales",
    [
        (1e-6, 1, 1e6),
        (1e6, 1e-6, 1),
        (1, 1e-30, 1e30, 1e-9, 2),
        (1e-130, 1e130),
        np.geomspace(1e-12, 1e12, 40),
    ],
)
def test_columns_of_very_different_scale(scales):
    X = blobs(d=len(scales), gap=2)[0] * scales
    for method in METHODS:
        whitener = hp.Whitener(method).fit(X)
        close(np.cov(whitener.transform(X).T, ddof=0), np.eye(len(scales)), 1e-8)
        close(whitener.inverse_transform(whitener.transform(X)) / scales, X / scales, 1e-8)
    decorrelator = hp.Decorrelator().fit(X)
    close(decorrelator.components_ @ decorrelator.components_.T, np.eye(len(scales)), 1e-12)
    standardised = decorrelator.transform(X) / np.sqrt(decorrelator.explained_variance_)
    close(np.cov(standardised.T, ddof=0), np.eye(len(scales)), 1e-8)


@pytest.mark.parametrize("digits", [50, 130])
def test_random_tables_of_very_different_scales(digits):
    for seed in range(300):
        rng = np.random.default_rng(seed)
        d = rng.integers(2, 14)
        mixed = rng.standard_normal((200, d)) @ (np.eye(d) + rng.choice([0, 1]) * rng.standard_normal((d, d)))
        X = mixed * 10 ** rng.uniform(-digits, digits, d)
        for method in METHODS:
            close(np.cov(hp.Whitener(method).fit_transform(X).T, ddof=0), np.eye(d), 1e-7)


def deficient():
    X, y = blobs()
    yield np.c_[X, X[:, 1]], 4
    yield np.c_[X[:, 0] + X[:, 2], X], 4
    yield np.c_[np.eye(3)[y], X], 6
    yield np.c_[X[:, :2], np.full(600, 0.1), X[:, 2:]], 4
    yield np.c_[X[:, :2] * 1e8, X[:, 0] * 1e8, X[:, 2:] * 1e-8], 4
    yield blobs(10, 70)[0], 29


@pytest.mark.parametrize(("X", "rank"), list(deficient()))
def test_rank_deficient_data(X, rank):
    d = X.shape[1]
    for method in METHODS:
        whitener = hp.Whitener(method).fit(X)
        whitened = whitener.transform(X)
        assert (whitener.rank_, whitened.shape[1]) == (rank, rank if method == "pca" else d)
        close(np.linalg.eigvalsh(np.cov(whitened.T, ddof=0))[::-1], np.arange(whitened.shape[1]) < rank)
        close((whitener.inverse_transform(whitened) - X) / np.abs(X).max(0), np.zeros(X.shape))
    axes = hp.Decorrelator().fit(X).components_
    close(axes @ axes.T, np.eye(d), 1e-12)


def test_zca_of_deficient_data_is_the_root_of_the_pseudo_inverse():
    X = next(deficient())[0]
    matrix = hp.Whitener("zca").fit(X).matrix_
    close(matrix @ matrix, np.linalg.pinv(np.cov(X.T, ddof=0), 1e-10, hermitian=True))


def test_a_constant_column_is_standardised_to_exactly_zero():
    standardizer = hp.Standardizer().fit(X := np.c_[blobs()[0], np.full(600, 0.1)])
    assert not standardizer.transform(X)[:, 4].any()
    assert standardizer.scale_[4] == 1


def test_components_and_shrinkage():
    X = blobs()[0]
    close(hp.Whitener(n_components=2).fit_transform(X), hp.Whitener().fit_transform(X)[:, :2])
    X = np.c_[X, X[:, 0]]
    covariance = np.cov(X.T, ddof=0)
    shrunk = 0.8 * covariance + 0.2 * np.trace(covariance) / 5 * np.eye(5)
    whitener = hp.Whitener(shrinkage=0.2).fit(X)
    close(whitener.matrix_ @ shrunk @ whitener.matrix_.T, np.eye(5))
    close(whitener.explained_variance_, eigen(shrunk)[0])
    for settings, cause in [
        ({"n_components": 5}, "rank"),
        ({"method": "zca", "n_components": 1}, "pca"),
        ({"method": "ica"}, "method"),
    ]:
        with pytest.raises(ValueError, match=cause):
            hp.Whitener(**settings).fit(X)


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_batches_moments_weights_and_float32(kind):
    X = blobs()[0]
    weights = np.arange(600) % 3
    expected = kind().fit(X.repeat(weights, axis=0)).transform(X)
    close(kind().fit(X, sample_weight=weights).transform(X), expected)
    close(kind().fit_moments(hp.Moments().update(X, weights)).transform(X), expected)
    streamed = (
        kind().partial_fit(X[:2], sample_weight=weights[:2]).partial_fit(X[2:], sample_weight=weights[2:])
    )
    close(streamed.transform(X), expected)
    single = X.astype(np.float32)
    result, rounded = streamed.transform(single), streamed.transform(single.astype(float)).astype(np.float32)
    assert result.dtype == np.float32
    assert abs(result - rounded).max() <= (1e-5 if kind is hp.Whitener else 0)


@pytest.mark.parametrize("d", [*range(1, 10), 70, 230, 300])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_row_gets_the_same_bits_alone_as_in_a_batch(d, dtype, simd):
    """Whole strips go straight to the result; 487 rows end in one that does not."""
    X = blobs(487, d, 1)[0].astype(dtype)
    for settings in ({}, {"n_components": (d + 1) // 2}, {"method": "cholesky"}):
        whitener = hp.Whitener(**settings).fit(X)
        alone = np.concatenate([whitener.transform(row[None]) for row in X])
        close(alone, (X - whitener.mean_) @ whitener.matrix_.T, 1e-5 if dtype == np.float32 else 1e-10)
        same(whitener.transform(X), alone)
        same(whitener.transform(X[:480]), alone[:480])


@pytest.mark.parametrize("d", [3, 8])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e308, "too far")])
def test_every_row_of_a_strip_is_checked(d, value, cause, simd):
    X = blobs(48, d, 1)[0] / 1e3
    whitener = hp.Whitener().fit(X)
    for row in range(48):
        damaged = X.copy()
        damaged[row, row % d] = value
        with pytest.raises(ValueError, match=rf"(?=.*{cause})(?=.*row {row}\b)"):
            whitener.transform(damaged)
        with pytest.raises(ValueError, match=rf"(?=.*{cause})(?=.*row 0\b)"):
            whitener.transform(damaged[row : row + 1])


def in_float64(whitener, X):
    return (X.astype(float) - whitener.mean_) @ whitener.matrix_.T


def is_as_exact_as_numpy(whitener, X):
    """Both errors are sums of roundings. Where a few rows dominate, luck moves their mean sizes a little."""
    numpys = (X - whitener.mean_.astype(np.float32)) @ whitener.matrix_.T.astype(np.float32)
    ours, theirs = (abs(each - in_float64(whitener, X)).mean() for each in (whitener.transform(X), numpys))
    return ours <= 1.2 * theirs


@pytest.mark.parametrize("method", ["pca", "zca", "cholesky"])
@pytest.mark.parametrize("d", [3, 8, 37, 230, 470])
def test_float32_whitening_is_as_exact_as_numpys(method, d, simd, tmp_path):
    rng = np.random.default_rng(d)
    X = (rng.standard_normal((4 * d + 1001, d)) * np.geomspace(1, 30, d) + 1000).astype(np.float32)
    whitener = hp.Whitener(method=method).fit(X)
    assert is_as_exact_as_numpy(whitener, X)
    result = whitener.transform(X)
    assert (result != in_float64(whitener, X).astype(np.float32)).mean() > 0.2
    whitener.save(tmp_path / "whitener")
    same(hp.load(tmp_path / "whitener").transform(X[:50]), result[:50])
    same(whitener.transform(X[1:2]), result[1:2])
    X[700, 2] = np.nan
    with pytest.raises(ValueError, match="NaN at row 700, column 2"):
        whitener.transform(X)


@pytest.mark.parametrize("correlation", [0.5, 0.9, 0.99, 0.9999, 0.999999])
def test_float32_whitening_of_correlated_features(correlation):
    rng = np.random.default_rng(0)
    X = rng.standard_t(4, (5000, 1)) * correlation + rng.standard_t(4, (5000, 40)) * np.sqrt(
        1 - correlation**2
    )
    X = X.astype(np.float32)
    assert is_as_exact_as_numpy(hp.Whitener().fit(X), X)


@pytest.mark.parametrize("d", [20, 400, 1100])
@pytest.mark.parametrize("kind", ["rare flags", "heavy tails", "odd units"])
def test_float32_whitening_of_awkward_columns(kind, d):
    rng, shape = np.random.default_rng(0), (3 * d + 1000, d)
    X = {
        "rare flags": lambda: rng.random(shape) < 0.005,
        "heavy tails": lambda: rng.standard_t(1.5, shape),
        "odd units": lambda: rng.standard_normal(shape) * np.geomspace(1e-15, 1e15, d),
    }[kind]().astype(np.float32)
    assert is_as_exact_as_numpy(hp.Whitener("cholesky" if kind == "odd units" else "pca").fit(X), X)
