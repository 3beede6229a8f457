"""Input that people really have is taken, and a slip gets its cause."""

import hajipata_rs as hp
import numpy as np
import pytest
from support import close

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


@pytest.mark.parametrize("is_categorical", [False, True])
def test_labels_that_polars_hands_to_arrow(is_categorical):
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    texts = [None, *np.array(list("abc"))[Y[1:]].tolist()]
    labels = pa.table(
        pl.DataFrame({"k": pl.Series(texts, dtype=pl.Categorical if is_categorical else None)})
    )["k"]
    model = hp.QDA().fit(X, labels, unlabeled=np.nan)
    assert model.classes_.tolist() == ["a", "b", "c"]
    close(model.means_, hp.QDA().fit(X[1:], Y[1:]).means_)


def test_a_polars_column_of_arrow_tensors():
    pl, pa = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    frame = pl.from_arrow(pa.table({"e": pa.FixedShapeTensorArray.from_numpy_ndarray(X)}))
    for rows in (frame, frame["e"]):
        close(hp.QDA().fit(rows, Y).means_, hp.QDA().fit(X, Y).means_)


def test_a_label_without_weight_is_no_class_out_of_fold():
    kept = Y != 1
    posteriors = hp.QDA().out_of_fold(X, Y, sample_weight=kept)
    close(posteriors[kept], hp.QDA().out_of_fold(X[kept], Y[kept]))
    weighted = hp.QDA().fit(X, Y, kept).calibrate(X, Y, sample_weight=kept)
    close(weighted.temperature_, hp.QDA().fit(X[kept], Y[kept]).calibrate(X[kept], Y[kept]).temperature_)


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA, hp.NaiveBayes, hp.RDA, hp.MDA])
def test_a_column_that_only_a_class_of_one_row_has_is_ignored(kind):
    rows, labels = np.c_[X, [1.0] + [np.nan] * 89], np.r_[3, Y[1:]]
    assert kind(missing="use").fit(rows, labels).ignored_features_.tolist() == [4]


def test_a_polynomial_leaves_masked_points_out():
    x, t = np.ma.masked_equal(np.arange(10.0), 4), np.ma.masked_greater([*range(1, 18, 2), 1e9], 99)
    model = hp.PolynomialRegression(1).fit(x, t, np.arange(1, 11))
    close(model.coef_, [1, 2])
    close([model.score(x, t), model.rms_error(x, t)], [1, 0])
    close(hp.compare_degrees(x, t, [1], (x, t))["validation_rms_error"], [0])


def test_a_request_can_be_left_unchanged():
    routing = pytest.importorskip("sklearn.utils.metadata_routing")
    model = hp.QDA().set_fit_request(sample_weight=True).set_fit_request(sample_weight=routing.UNCHANGED)
    assert model.set_fit_request().set_score_request().get_metadata_routing().fit.requests == {
        "sample_weight": True
    }


def without_common_features():
    rows = [[1, np.nan], [2, np.nan], [np.nan, 1], [np.nan, 2]]
    hp.QDA(missing="use").fit(X[:, :2], Y % 2).distance_threshold(rows, [0, 1, 0, 1], folds=2)


SLIPS = {
    r"pass X\.T": lambda: hp.QDA().fit(X.T, Y),
    r"X\.to_frame\(\)": lambda: hp.QDA().fit(pytest.importorskip("pandas").Series(X[:, 0]), Y),
    "correlation beyond": lambda: hp.Gaussian([0, 0], [[1, 2], [2, 1]]),
    r"such as range\(10\), not 9": lambda: hp.compare_degrees(X[:, 0], Y, 9),
    "the label 0, given in `a`, is not one of the classes": lambda: hp.QDA().fit(X, Y + 1).boundary(0, 1),
    "no held-out row has a distance": without_common_features,
}


@pytest.mark.parametrize("cause", SLIPS)
def test_a_slip_gets_its_cause(cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        SLIPS[cause]()
