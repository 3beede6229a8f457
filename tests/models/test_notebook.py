"""The short summaries that models and results show in a notebook."""

from xml.etree import ElementTree

import dask.array as da
import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr
from support import CLASSIFIERS, TRANSFORMS, blobs

X, Y = blobs(40, 3)
ESTIMATORS = [*CLASSIFIERS, hp.MDA, hp.GaussianMixture, *TRANSFORMS, hp.PolynomialRegression]
MARKUP = ["<b>oak</b>", "$5 & $6", '"><img src=x>']


def shown(value):
    """The text above the table, and the table's cells. Parsing proves that the tags are in order."""
    root = ElementTree.fromstring(value._repr_html_().replace("<br>", ": "))
    assert {each.tag for each in root.iter()} <= {
        "div",
        "p",
        "strong",
        "span",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    rows = [["".join(cell.itertext()) for cell in row] for row in root.iter("tr")]
    return "".join(root.find("p").itertext()), rows


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_estimator(kind):
    assert shown(kind()) == (f"{kind.__name__}(): not fitted", [])
    is_curve = kind is hp.PolynomialRegression
    text, rows = shown(kind().fit(X[:, 0] if is_curve else X, Y))
    assert ("degree 3" if is_curve else "3 features") in text
    assert len(rows) == {hp.GaussianMixture: 2, hp.PolynomialRegression: 5}.get(kind, 4)


def test_a_classifier():
    frame = pd.DataFrame({"a": [1, 3, 2, 10, 14], "b": 7})
    assert shown(hp.LDA(priors="equal").fit(frame, list("xxxyy"))) == (
        "LDA(priors='equal'): 2 classes, 2 features (1 ignored), 5 rows",
        [
            ["class", "rows", "prior", "mean a", "mean b"],
            ["x", "3", "0.5", "2", "7"],
            ["y", "2", "0.5", "12", "7"],
        ],
    )


def test_models_without_rows_or_with_too_few():
    assert shown(hp.Gaussian([1, 2], [[4, 0], [0, 9]]))[1][1:] == [["0", "1", "2"], ["1", "2", "3"]]
    assert shown(hp.LDA.from_parameters([[0], [2]], [[1]]))[0] == "LDA(): 2 classes, 1 feature"
    assert shown(hp.GaussianMixture.from_parameters([1], [[4]], [[[1]]]))[1][1] == ["0", "1", "4"]
    assert shown(hp.PolynomialRegression.from_parameters([1, 2], 3))[1][1:] == [["0", "1"], ["1", "2"]]
    assert shown(hp.Whitener(method="zca").fit(X))[0].endswith("3 features, 3 outputs")
    stream = hp.QDA().partial_fit(X[:1], Y[:1])
    assert shown(stream)[0] == "QDA(): 1 class, 3 features, 1 row"
    assert shown(stream.partial_fit(X[1:], Y[1:])) == shown(hp.QDA().fit(X, Y))


def test_text_stays_text():
    frame, labels = pd.DataFrame(X, columns=MARKUP), np.array(MARKUP)[Y]
    model = hp.QDA(priors=dict.fromkeys(MARKUP, 1 / 3)).fit(frame, labels)
    result = model.classify(frame)
    for value in (
        model,
        result,
        hp.evaluate(labels, result),
        hp.Gaussian.fit(frame),
        hp.Standardizer().fit(frame),
    ):
        assert {row[0] for row in shown(value)[1]} > set(MARKUP)
        assert "$5 &amp; $" not in value._repr_html_()


def test_large_things_stay_short():
    rows, labels = blobs(3, 300, 200)
    model = hp.NearestMean(priors=[1 / 200] * 200).fit(rows, labels)
    result = model.classify(rows)
    for value in (model, result, hp.evaluate(labels, result), hp.Gaussian.fit(rows), hp.Whitener().fit(rows)):
        assert shown(value)[1][-1][0] in ("… and 188 more", "… and 288 more")
        assert len(value._repr_html_()) < 4000


def test_a_report():
    assert shown(hp.evaluate(list("aabb"), list("abbb"))) == (
        "Report: accuracy 0.7500, kappa 0.5000, 1 error in 4 rows, 0 rejected, 0 no data",
        [
            ["truth \\ predicted", "a", "b", "recall"],
            ["a", "1", "1", "0.5000"],
            ["b", "0", "2", "1.0000"],
            ["precision", "1.0000", "0.6667", ""],
        ],
    )
    assert "0 errors in 0 rows" in shown(hp.evaluate([], []))[0]
    assert shown(hp.evaluate(range(30), [*range(29), 0]))[1][1] == ["29", "1", "0.0000", "nan"]


@pytest.mark.parametrize("wrap", [np.asarray, xr.DataArray])
def test_a_classification(wrap):
    index = wrap(
        np.tile(np.array([1, 1, 0, hp.NO_DATA, 1, hp.REJECTED, hp.NO_DATA, 1], np.int8), (200_000, 1))
    )
    assert shown(hp.Classification(np.array(["a", "b", "c"]), index, index, index)) == (
        "Classification: 200,000 × 8 pixels, 3 classes, 200,000 rejected, 400,000 no data",
        [
            ["class", "pixels", "share"],
            ["a", "200,000", "12.5%"],
            ["b", "800,000", "50.0%"],
            ["c", "0", "0.0%"],
        ],
    )


def test_a_lazy_result_is_not_computed():
    def fail(block):
        raise AssertionError("computed")

    rows = da.from_array(X, 50).map_blocks(fail, meta=X[:0])
    model = hp.QDA().fit(X, Y)
    assert shown(model.classify(rows)) == ("Classification: 120 rows, 3 classes, not computed yet", [])
    assert "? rows" in shown(model.classify(rows[rows[:, 0] > 0]))[0]
    index = xr.DataArray(model.classify(rows).index)
    assert "not computed" in shown(hp.Classification(model.classes_, index, index, index))[0]


def test_scikit_learn_still_draws_pipelines():
    pipeline = make_pipeline(hp.Whitener(), hp.QDA(shrinkage=0.5))
    for each in (estimator_html_repr(pipeline), pipeline.fit(X, Y)._repr_mimebundle_()["text/html"]):
        assert "Whitener" in each
        assert "QDA(shrinkage=0.5)" in each
