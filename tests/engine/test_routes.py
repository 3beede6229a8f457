"""Every route by which a call is scored gives the answer of float64, and usual calls take their fast ones."""

import functools
import warnings

import hajipata_rs as hp
import numpy as np
import pytest
from gaps_reference import with_gaps
from hajipata_rs._core import routes_taken
from support import bisect, blobs, close, same

KINDS = ["QDA", "MDA", "mixture"]


@functools.cache
def clouds(gap):
    """Twelve clouds in 48 features. Pruning pays if they lie far apart, and not if they overlap."""
    return blobs(400, 48, 12, gap)


@functools.cache
def fitted(kind, gap):
    X, y = clouds(gap)
    if kind == "mixture":
        return round_of_em(gap)
    return hp.MDA(3).fit(X, y % 4) if kind == "MDA" else hp.QDA().fit(X, y)


def round_of_em(gap):
    start = fitted("QDA", gap)
    given = {"weights_init": start.priors_, "means_init": start.means_}
    mixture = hp.GaussianMixture(12, max_iter=1, precisions_init=np.linalg.inv(start.covariances_), **given)
    with warnings.catch_warnings(action="ignore", category=hp.ConvergenceWarning):
        return mixture.fit(clouds(gap)[0])


@functools.cache
def hard_rows(kind, gap):
    """One row in five lies on a boundary. With many more, screening would stop."""
    model, X = fitted(kind, gap), clouds(gap)[0]
    if kind == "mixture":
        model = hp.QDA.from_parameters(model.means_, model.covariances_, priors=model.weights_)
    rows, on_boundaries = X[:1500].copy(), bisect(model, X[:400])
    rows[::5] = np.resize(on_boundaries, rows[::5].shape)
    return rows


def forced(route, call):
    result, taken = routes_taken(call, route)
    assert set(taken) == {route}
    return result


def chosen(call):
    return set(routes_taken(call)[1])


@pytest.mark.parametrize("height", [1, 1500])
@pytest.mark.parametrize("gap", [1, 30])
@pytest.mark.parametrize("kind", KINDS)
class TestForcedRoutes:
    @pytest.mark.parametrize("route", ["screen", "pruned screen"])
    def test_predict(self, route, kind, gap, height, simd):
        call = functools.partial(fitted(kind, gap).predict, hard_rows(kind, gap)[:height])
        same(forced(route, call), forced("float64", call))

    @pytest.mark.parametrize("missing", ["skip", "use"])
    @pytest.mark.parametrize("route", ["float64", "screen", "pruned screen"])
    def test_classify_without_measures(self, route, missing, kind, gap, height, simd):
        model, rows = fitted(kind, gap), with_gaps(hard_rows(kind, gap), 0.001)
        rows[600:1100] = np.nan
        hidden = np.nan_to_num(rows, nan=-99)
        # Each missing value of these rows is either masked or equal to `nodata`.
        mixed = np.ma.array(hidden, mask=np.isnan(rows) & (np.arange(48) < 9))
        for X, nodata in [(rows, None), (hidden, -99), (np.ma.masked_equal(hidden, -99), None), (mixed, -99)]:
            call = functools.partial(model.classify, X[:height], nodata=nodata, missing=missing)
            same(forced(route, functools.partial(call, measures=False)).index, call().index)

    @pytest.mark.parametrize("missing", ["skip", "use"])
    def test_classify(self, missing, kind, gap, height, simd):
        rows = with_gaps(hard_rows(kind, gap), 0.001)[:height]
        call = functools.partial(fitted(kind, gap).classify, rows, missing=missing, max_distance=7)
        result, expected = forced("pruned contenders", call), forced("float64", call)
        for part in "index", "probability", "distance":
            same(getattr(result, part), getattr(expected, part))


@pytest.mark.parametrize("gap", [1, 30])
def test_a_pruned_round_of_em(gap, simd):
    call = functools.partial(round_of_em, gap)
    result, expected = forced("pruned contenders", call), forced("float64", call)
    for part in "lower_bound_", "weights_", "means_", "covariances_":
        close(getattr(result, part), getattr(expected, part), 1e-12)


def test_mda_fitted_by_pruned_rounds(simd):
    X, y = clouds(30)
    result, taken = routes_taken(lambda: hp.MDA(3).fit(X, y % 4), "pruned contenders")
    assert "pruned contenders" in taken
    close(result.discriminants(X), forced("float64", lambda: hp.MDA(3).fit(X, y % 4)).discriminants(X))


def test_a_float32_map(simd):
    X = clouds(1)[0].astype(np.float32)
    call = functools.partial(hp.Whitener().fit(X).transform, X)
    close(forced("float32 map", call), forced("float64", call), 1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_distant_classes_are_pruned(kind, simd):
    model, X = fitted(kind, 30), clouds(30)[0]
    assert chosen(lambda: model.predict(X)) == {"pruned screen"}
    assert chosen(lambda: model.classify(X)) == {"pruned contenders"}
    assert chosen(lambda: model.classify(with_gaps(X, 0.001), measures=False)) == {"pruned screen"}


def test_a_round_of_em_is_pruned(simd):
    assert chosen(lambda: round_of_em(30)) == {"pruned contenders"}


@pytest.mark.parametrize("kind", KINDS)
def test_overlapping_classes_are_screened_but_not_pruned(kind, simd):
    model, X = fitted(kind, 1), clouds(1)[0]
    assert chosen(lambda: model.predict(X)) == {"screen"}
    assert chosen(lambda: model.classify(X)) == {"float64"}


def test_linear_scores_are_screened(simd):
    model, X = hp.LDA().fit(*clouds(30)), clouds(30)[0]
    assert chosen(lambda: model.predict(X)) == {"screen"}


def test_only_float32_rows_are_whitened_in_float32(simd):
    X = clouds(1)[0]
    whitener = hp.Whitener().fit(X)
    assert chosen(lambda: whitener.transform(X.astype(np.float32))) == {"float32 map"}
    assert chosen(lambda: whitener.transform(X)) == {"float64"}


def test_a_call_that_needs_every_score_cannot_be_forced_to_prune():
    X, y = clouds(30)
    model, with_costs = fitted("QDA", 30), hp.QDA(costs=1 - np.eye(12)).fit(X, y)
    assert routes_taken(lambda: model.predict_proba(X), "pruned contenders")[1] == ["float64"]
    assert routes_taken(lambda: with_costs.predict(X), "pruned screen")[1] == ["float64"]


@pytest.mark.parametrize(
    ("value", "missing"), [(np.inf, "skip"), (np.inf, "use"), (np.nan, "raise"), (-99, "raise")]
)
def test_without_measures_a_bad_value_is_still_refused(value, missing):
    rows = clouds(1)[0].copy()
    rows[700, 3] = value
    with pytest.raises(hp.DataError, match="row 700, column 3"):
        fitted("QDA", 1).classify(rows, nodata=-99, missing=missing, measures=False)


@pytest.mark.parametrize("missing", ["skip", "use"])
@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
def test_without_measures_costs_and_calibration_still_count(kind, missing, threads):
    X, y = blobs(9000, 4, 3, gap=1)
    rows = with_gaps(X, 0.02)
    rows[5000:15_000] = np.nan
    threads(3)
    with_costs = kind(costs=[[0, 5, 5], [1, 0, 1], [1, 1, 0]]).fit(X, y)
    calibrated = kind(priors=[0.8, 0.1, 0.1]).fit(X, y).calibrate(X, y)
    for model in with_costs, calibrated:
        same(
            model.classify(rows, missing=missing, measures=False).index,
            model.classify(rows, missing=missing).index,
        )
