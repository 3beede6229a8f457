"""Areas and accuracy that are estimated from a map's areas and its reference points."""

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("error")


def by_formula(confusion, mapped):
    """`confusion` has the truth in rows, and a column for each mapped class, which come first."""
    counts = confusion.T
    points = counts.sum(axis=1, keepdims=True)
    shares = counts / points
    weights = np.array(mapped)[:, None] / sum(mapped)
    variances = weights**2 * shares * (1 - shares) / (points - 1)
    return {
        "area": sum(mapped) * (weights * shares).sum(axis=0),
        "std_error": sum(mapped) * np.sqrt(variances.sum(axis=0)),
        "accuracy": np.trace(weights * shares),
        "accuracy_std_error": np.sqrt(np.trace(variances)),
    }


def assert_same(estimates, expected):
    assert estimates.keys() == expected.keys()
    for name, value in expected.items():
        assert_allclose(estimates[name], value, rtol=1e-12)


@pytest.mark.parametrize("labels", [[1, 2, 5, 9], ["ash", "elm", "fir", "oak"]])
def test_areas_against_the_formula(labels):
    rng = np.random.default_rng(0)
    truth = rng.choice(labels, 400)
    report = hp.evaluate(truth, np.where(rng.random(400) < 0.7, truth, rng.choice(labels, 400)))
    mapped = [5e6, 200, 31e4, 7000.5]
    by_label = dict(zip(labels[::-1], mapped[::-1], strict=True))
    for form in (mapped, np.array(mapped), by_label, pd.Series(by_label), by_label | {77: 0}):
        assert_same(report.areas(form), by_formula(report.confusion, mapped))
    assert report.areas(mapped)["area"].sum() == pytest.approx(sum(mapped))


@pytest.mark.parametrize("mapped", [{"a": 30, "b": 70}, [30, 70, 0]])
def test_a_class_that_is_never_mapped_has_an_area(mapped):
    report = hp.evaluate(list("aacbbbc"), list("aaabbbb"))
    assert_same(report.areas(mapped), by_formula(report.confusion[:, :2], [30, 70]))
    assert report.areas(mapped)["area"][2] == pytest.approx(30 / 3 + 70 / 4)


def test_a_class_with_one_point_leaves_the_errors_unknown():
    report = hp.evaluate(list("aabbc"), list("aaabb"))
    report += hp.evaluate(["c"], ["c"])
    with pytest.warns(UserWarning, match="only one reference point .* 'c'") as caught:
        estimates = report.areas([30, 60, 10])
    assert caught[0].filename == __file__
    assert_allclose(estimates["area"], [20, 40, 40])
    assert estimates["accuracy"] == pytest.approx(0.6)
    assert np.isnan([*estimates["std_error"], estimates["accuracy_std_error"]]).all()
    assert np.isfinite(report.areas([30, 60, 0])["std_error"]).all()


@pytest.mark.parametrize("unsampled", ["c", "z"])
def test_a_class_without_points_leaves_everything_unknown(unsampled):
    report = hp.evaluate(list("aabbc"), list("aaabb"))
    with pytest.warns(UserWarning, match=f"no reference point .* '{unsampled}'"):
        estimates = report.areas({"a": 30, "b": 60, unsampled: 10})
    assert estimates["area"].shape == (3,)
    assert all(np.isnan(value).all() for value in estimates.values())


@pytest.mark.parametrize(
    ("mapped", "message"),
    [
        ([1, 2, 3], "3 areas, but the report has 2 classes"),
        ({1: 5}, r"no area for the class\(es\) 2,"),
        ({"1": 5, "2": 5}, r"no area for the class\(es\) 1, 2,"),
        ({1: 5, 2: -1}, "area of 2 must be at least 0"),
        (pd.Series([1, 2, 3], [1, 2, 2]), "names a class twice"),
        ([5, -1], "at least 0"),
        ([5, np.nan], "finite"),
        ([5, np.inf], "finite"),
        ([0, 0], "not all 0"),
    ],
)
def test_bad_areas(mapped, message):
    with pytest.raises(ValueError, match=message):
        hp.evaluate([1, 1, 2, 2], [1, 1, 2, 2]).areas(mapped)
