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
    # Equations 6 and 7 of the paper. A class that is never mapped has no precision, and a recall of 0.
    unmapped = (0, len(confusion) - len(mapped))
    true_areas = np.array(mapped) @ shares
    precision = shares.diagonal()
    recall = np.pad(precision * mapped, unmapped) / true_areas
    terms = sum(mapped) ** 2 * variances
    own = np.pad(terms.diagonal(), unmapped)
    precision_error = np.sqrt(precision * (1 - precision) / (points[:, 0] - 1))
    return {
        "recall": recall,
        "recall_std_error": np.sqrt((1 - recall) ** 2 * own + recall**2 * (terms.sum(axis=0) - own))
        / true_areas,
        "precision": np.pad(precision, unmapped, constant_values=np.nan),
        "precision_std_error": np.pad(precision_error, unmapped, constant_values=np.nan),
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


def test_the_worked_example_of_olofsson_and_others():
    """Deforestation, gain, stable forest and stable other land, in hectares, with 95% intervals."""
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    answers, truth = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    mapped = [18_000, 13_500, 288_000, 580_500]
    report = hp.evaluate(truth, answers)
    estimates = report.areas(mapped)
    assert_same(estimates, by_formula(report.confusion, mapped))
    assert_allclose(estimates["area"], [21_158, 11_686, 285_770, 581_386], atol=0.5)
    assert_allclose(1.96 * estimates["std_error"], [6_158, 3_756, 15_510, 16_282], atol=1)
    assert_allclose(estimates["precision"], [0.88, 0.73, 0.93, 0.96], atol=0.005)
    assert_allclose(1.96 * estimates["precision_std_error"], [0.07, 0.10, 0.04, 0.02], atol=0.005)
    assert_allclose(estimates["recall"], [0.75, 0.85, 0.93, 0.96], atol=0.005)
    assert_allclose(1.96 * estimates["recall_std_error"][0], 0.21, atol=0.005)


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
