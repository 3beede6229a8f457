"""`GaussianMixture`, against scikit-learn's and against what EM must do."""

import pickle
import warnings

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture as Theirs
from support import blobs, close, extra_megabytes, linux_only, real_data, same

pytestmark = pytest.mark.filterwarnings("ignore:.*converge")
TYPES = ["full", "tied", "diag", "spherical"]
X, Y = blobs(gap=3)


def start(rows, count, kind):
    width = rows.shape[1]
    precisions = {
        "full": np.tile(np.eye(width), (count, 1, 1)),
        "tied": np.eye(width),
        "diag": np.ones((count, width)),
        "spherical": np.ones(count),
    }
    return {
        "n_components": count,
        "covariance_type": kind,
        "weights_init": np.full(count, 1 / count),
        "means_init": rows[:count] + 0.1,
        "precisions_init": precisions[kind],
        "tol": 0,
        "max_iter": 5,
    }


def same_parameters(ours, theirs, tolerance=1e-9):
    for name in ("weights_", "means_", "covariances_"):
        close(getattr(ours, name), getattr(theirs, name), tolerance)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize(("width", "gap"), [(1, 2), (3, 1), (8, 1), (13, 30), (60, 1)])
def test_rounds_from_one_start_are_scikit_learns(simd, kind, width, gap):
    rows, _ = blobs(2500, width, gap=gap)
    settings = start(rows, 3, kind) | {"reg_covar": 1e-6}
    ours, theirs = hp.GaussianMixture(**settings).fit(rows), Theirs(**settings).fit(rows)
    same_parameters(ours, theirs)
    for name in ("precisions_", "lower_bound_", "n_iter_", "converged_"):
        close(getattr(ours, name), getattr(theirs, name), 1e-7)
    for call in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        close(getattr(ours, call)(rows[:200]), getattr(theirs, call)(rows[:200]), 1e-7)


@pytest.mark.parametrize("kind", TYPES)
def test_a_far_start_costs_no_digits(kind):
    settings = start(X, 1, kind) | {"means_init": [[1e7] * 4], "max_iter": 1, "reg_covar": 0}
    same_parameters(hp.GaussianMixture(**settings).fit(X), Theirs(**settings).fit(X), 1e-12)


@pytest.mark.parametrize("name", ["iris", "vowel", "pima"])
def test_its_own_start_is_as_good_as_scikit_learns(name):
    rows = real_data(name)[0]
    ours, theirs = (
        [kind(4, reg_covar=1e-3, random_state=seed).fit(rows).score(rows) for seed in range(10)]
        for kind in (hp.GaussianMixture, Theirs)
    )
    assert np.mean(ours) >= np.mean(theirs) - max(np.std(theirs), 0.01)


@st.composite
def awkward_rows(draw):
    """Few rows, with constant, copied and binary columns, and repeats."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows = rng.standard_normal((draw(st.integers(6, 80)), draw(st.integers(1, 6))))
    extras = [np.ones(len(rows)), rows[:, 0], rng.integers(0, 2, len(rows))]
    rows = np.column_stack([rows, *(extra for extra in extras if draw(st.booleans()))])
    return np.vstack([rows, rows[:1].repeat(draw(st.integers(0, 40)), axis=0)])


@given(awkward_rows(), st.integers(1, 6), st.sampled_from(TYPES))
def test_awkward_rows_get_finite_densities(rows, count, kind):
    model = hp.GaussianMixture(count, kind, tol=0, max_iter=15).fit(rows)
    assert np.isfinite([*model.lower_bounds_, *model.score_samples(rows)]).all()


@given(awkward_rows(), st.integers(1, 3), st.sampled_from(TYPES))
def test_the_likelihood_never_falls_while_no_component_is_small(rows, count, kind):
    rng = np.random.default_rng(0)
    rows = rows[rng.integers(len(rows), size=3000)]
    rows[:, 0] += rng.standard_normal(3000)
    model = hp.GaussianMixture(count, kind, tol=0, max_iter=15).fit(rows)
    assume(model.weights_.min() > 0.05)
    assert np.diff([*model.lower_bounds_, model.score(rows)]).min() > -1e-7


@given(awkward_rows(), st.integers(1, 3), st.sampled_from(TYPES[:3]), st.integers(0, 100))
def test_the_default_ignores_units(rows, count, kind, seed):
    units = 2.0 ** np.random.default_rng(seed).integers(-40, 40, rows.shape[1])
    plain, scaled = (hp.GaussianMixture(count, kind).fit(each) for each in (rows, rows * units))
    close(scaled.predict_proba(rows * units), plain.predict_proba(rows), 1e-5)


@given(st.integers(0, 1000), st.sampled_from(TYPES))
def test_weights_are_copies(seed, kind):
    counts = np.random.default_rng(seed).integers(0, 4, len(X))
    model = hp.GaussianMixture(**start(X, 3, kind))
    weighted = pickle.loads(pickle.dumps(model.fit(X, sample_weight=counts)))
    copies = X.repeat(counts, axis=0)
    same_parameters(weighted, model.fit(copies))
    close(weighted.bic(X, counts), model.bic(copies))


@pytest.mark.parametrize("kind", TYPES)
def test_threads_change_no_bit(threads, kind):
    rows, fits = blobs(40_000, 6, gap=2)[0], []
    for count in (1, 2, 7):
        threads(count)
        fits.append(hp.GaussianMixture(5, kind, max_iter=4).fit(rows))
        same(fits[-1].covariances_, fits[0].covariances_)
        same(fits[-1].lower_bounds_, fits[0].lower_bounds_)


def test_auto_takes_the_lowest_bic():
    bics = [hp.GaussianMixture(count).fit(X).bic(X) for count in range(1, 17)]
    model = hp.GaussianMixture("auto").fit(X)
    assert model.n_components_ == np.argmin(bics) + 1 == 3
    assert list(model.bic_) == [1, 2, 3, 4, 5, 6]
    close(list(model.bic_.values()), bics[:6])
    assert pickle.loads(pickle.dumps(model)).bic_ == model.bic_
    assert hp.GaussianMixture("auto").fit([[0.0], [1], [1]]).n_components_ <= 2


def test_images_frames_and_gaps_give_the_plain_model(tmp_path):
    settings = start(X, 3, "full")
    plain = hp.GaussianMixture(**settings).fit(X[5:])
    holed = X.copy()
    holed[:5, 2] = np.nan
    image = np.nan_to_num(holed, nan=-99).T.reshape(4, 20, 30)
    np.save(tmp_path / "rows.npy", X[5:])
    same_parameters(hp.GaussianMixture(**settings).fit(image, axis=0, nodata=-99), plain)
    same_parameters(hp.GaussianMixture(**settings).fit(np.load(tmp_path / "rows.npy", "r")), plain)
    frame = pd.DataFrame(holed, columns=list("abcd"))
    model = hp.GaussianMixture(**settings, missing="skip").fit(frame)
    same_parameters(model, plain)
    assert "Rows left out for a missing value: 5 (column 'c' in 5)" in model.summary()
    same(model.predict(frame[5:][list("dcba")]), plain.predict(X[5:]))
    result = model.classify(image, axis=0, nodata=-99)
    assert result.index.ravel().tolist() == [hp.NO_DATA] * 5 + plain.predict(X[5:]).tolist()
    with pytest.raises(ValueError, match="row 0"):
        hp.GaussianMixture(3).fit(holed)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("count", [1, 3])
def test_files_and_parameters_keep_the_model(tmp_path, kind, count):
    model = hp.GaussianMixture(count, kind, random_state=np.random.RandomState(1)).fit(X)
    model.save(tmp_path / "model")
    loaded = hp.load(tmp_path / "model")
    assert loaded.summary() == model.summary()
    rebuilt = hp.GaussianMixture.from_parameters(model.weights_, model.means_, model.covariances_, kind)
    for other in (loaded, rebuilt):
        assert other.predict_proba(X).shape == other.mahalanobis(X).shape == (len(X), count)
        close(other.score_samples(X), model.score_samples(X), 1e-12)
    close(model.gaussian(count - 1).mahalanobis(X), model.mahalanobis(X)[:, -1])


def test_samples_follow_the_mixture():
    model = hp.GaussianMixture(3).fit(X)
    rows, components = model.sample(60_000)
    close(np.bincount(components) / len(rows), model.weights_, 0.01)
    close(np.cov(rows[components == 1].T), model.covariances_[1], 0.05)
    same(model.sample(5)[0], model.sample(5)[0])
    generator = np.random.default_rng(1)
    same(model.sample(5, rng=1)[0], model.sample(5, generator)[0])
    assert not np.isin(model.sample(5, generator)[0], model.sample(5, rng=1)[0]).any()


def test_progress_counts_rounds_and_can_stop_the_fit():
    calls, model = [], hp.GaussianMixture(3, n_init=2, max_iter=100)
    model.fit(X, progress=lambda done, total: calls.append((done, total)))
    assert calls == sorted(calls)
    assert (calls[0], calls[1], calls[-1]) == ((0, 200), (1, 200), (200, 200))
    before = model.means_
    with pytest.raises(ZeroDivisionError):
        model.fit(X + 1, progress=lambda done, _: 1 / (done - 2))
    same(model.means_, before)


def test_a_fit_that_stops_early_says_so():
    with pytest.warns(hp.ConvergenceWarning, match="max_iter=2"):
        assert not hp.GaussianMixture(5, max_iter=2, tol=0).fit(X).converged_
    with warnings.catch_warnings(action="error"):
        assert hp.GaussianMixture(3).fit(X).converged_


@pytest.mark.parametrize(
    ("settings", "rows", "message"),
    [
        ({"n_components": 4}, X[:3].repeat(9, axis=0), "fewer distinct rows"),
        ({"n_components": 4}, X[:3], "only 3 sample"),
        ({"n_components": 0}, X, "at least 1"),
        ({"n_components": "many"}, X, "'auto'"),
        ({"covariance_type": "round"}, X, "covariance_type"),
        ({"means_init": X[:2]}, X, r"means_init must have shape \(3, 4\)"),
        ({"weights_init": [0.5, 0.5, 0.5]}, X, "sum to 1"),
        ({"precisions_init": np.ones((3, 4, 4))}, X, "positive definite"),
        ({"reg_covar": 0}, np.c_[X, X[:, 0]], "singular"),
        ({}, np.ones((9, 4)), "constant"),
        ({}, np.empty((0, 4)), "no rows"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(settings, rows, message):
    model = hp.GaussianMixture(3).fit(X)
    before = model.score_samples(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(rows)
    same(model.score_samples(X), before)


def test_a_model_beyond_memory_is_refused():
    with pytest.raises(MemoryError, match="covariances"):
        hp.GaussianMixture(3).fit(np.random.default_rng(0).random((4, 200_000)))


def test_a_component_without_rows_keeps_its_place():
    model = hp.GaussianMixture(2, means_init=[[0] * 4, [1e9] * 4]).fit(X)
    close(model.weights_, [1, 0])
    close(model.score(X), hp.GaussianMixture().fit(X).score(X))


@linux_only
def test_a_fit_keeps_nothing_for_each_row():
    setup = "X = np.random.default_rng(0).standard_normal((3_000_000, 8), np.float32)"
    assert extra_megabytes(setup, "hp.GaussianMixture(16, tol=9).fit(X)") < 32
