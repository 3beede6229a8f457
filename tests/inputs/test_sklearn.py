import hajipata_rs as hp
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from support import CLASSIFIERS, TRANSFORMS, blobs, close

#: The folds of RDA and MDA count rows, not weights, and a Decorrelator's null axes are arbitrary.
EXCUSED = {
    (kind, "check_sample_weight_equivalence_on_dense_data") for kind in (hp.RDA, hp.MDA, hp.Decorrelator)
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [kind() for kind in [*CLASSIFIERS, hp.MDA, *TRANSFORMS]], ids=repr)
def test_check_estimator(model):
    outcomes = estimator_checks.check_estimator(model, on_fail=None)
    failed = {each["check_name"]: each["exception"] for each in outcomes if each["status"] == "failed"}
    assert len(outcomes) > 45
    assert not {name: cause for name, cause in failed.items() if (type(model), name) not in EXCUSED}


@pytest.mark.filterwarnings("ignore")
def test_check_estimator_on_a_mixture():
    outcomes = estimator_checks.check_estimator(hp.GaussianMixture(), on_fail=None)
    assert len(outcomes) > 40
    assert {each["check_name"]: each["exception"] for each in outcomes if each["status"] == "failed"} == {}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [*TRANSFORMS, hp.LDA])
@pytest.mark.parametrize(
    "check",
    [
        "set_output_transform",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
        "set_output_transform_polars",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
    ],
)
def test_output_checks(kind, check):
    assert getattr(estimator_checks, f"check_{check}")(kind.__name__, kind()) is None


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_classifiers_in_meta_estimators(kind):
    X, y = blobs()
    pipeline = make_pipeline(hp.Standardizer(), hp.Decorrelator(), hp.Whitener(), kind())
    search = GridSearchCV(pipeline, {f"{kind.__name__.lower()}__priors": [None, "equal"]}, cv=3).fit(X, y)
    assert search.best_score_ > 0.95
    assert cross_val_score(kind(), X, y, scoring="neg_log_loss").mean() > -0.1
    assert CalibratedClassifierCV(kind()).fit(X, y).score(X, y) > 0.95
    assert "<div" in pipeline._repr_html_()
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_[-1]).predict(X)


def test_the_regression_in_meta_estimators():
    x = np.random.default_rng(0).uniform(size=(90, 1))
    t = x[:, 0] ** 2
    search = GridSearchCV(
        make_pipeline(hp.Standardizer(), hp.PolynomialRegression()),
        {"polynomialregression__degree": [0, 1, 2]},
    )
    close(search.fit(x, t).predict(x), t)
    close(cross_val_score(hp.PolynomialRegression(2), pd.DataFrame({"x": x[:, 0]}), pd.Series(t)), np.ones(5))


def test_pipelines_pass_frames_on():
    X, y = blobs()
    frame = pd.DataFrame(X, columns=list("abcd"), index=np.arange(600)[::-1])
    pipeline = clone(make_pipeline(hp.Standardizer(), hp.LDA()).set_output(transform="pandas"))
    result = pipeline.fit_transform(frame, y)
    assert (list(result), result.index[0]) == (["lda0", "lda1"], 599)
    assert pipeline[-1].feature_names_in_.tolist() == list("abcd")
    with sklearn.config_context(transform_output="polars"):
        assert isinstance(hp.Whitener().fit_transform(X), pl.DataFrame)


def test_columns_named_by_numbers_in_a_column_transformer():
    frame = pd.DataFrame(blobs()[0])
    columns = make_column_transformer((hp.Standardizer(), [1, 3])).fit(frame)
    assert columns.get_feature_names_out().tolist() == ["standardizer__x1", "standardizer__x3"]


def test_weights_with_metadata_routing():
    X, y = blobs()
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(
            hp.Standardizer().set_fit_request(sample_weight=False),
            hp.QDA().set_fit_request(sample_weight=True),
        )
        close(clone(pipeline).fit(X, y, sample_weight=1 + y)[-1].counts_, [200, 400, 600])
        assert cross_val_score(pipeline, X, y).mean() > 0.95


def test_the_decision_function_of_lda_is_that_of_scikit_learn():
    X, y = blobs(gap=1)
    close(
        hp.LDA().fit(X, y).decision_function(X), LinearDiscriminantAnalysis().fit(X, y).decision_function(X)
    )


def test_partial_fit_with_metadata_routing():
    X, y = blobs()
    with sklearn.config_context(enable_metadata_routing=True):
        model = hp.QDA().set_partial_fit_request(sample_weight="importance")
        both = clone(MultiOutputClassifier(model)).partial_fit(
            X, np.c_[y, y], classes=[np.arange(3)] * 2, importance=1 + y
        )
        close(both.estimators_[1].counts_, [200, 400, 600])
        with pytest.raises(UnsetMetadataPassedError, match="set_partial_fit_request"):
            OneVsRestClassifier(hp.QDA()).partial_fit(X, y, classes=[0, 1, 2], sample_weight=1 + y)
        requests = model.set_partial_fit_request(classes=True).get_metadata_routing().partial_fit.requests
        assert requests == {"classes": True, "sample_weight": "importance"}
        whitener = hp.Whitener().set_partial_fit_request(sample_weight=True)
        assert whitener.get_metadata_routing().partial_fit.requests == {"sample_weight": True}
        with pytest.raises(TypeError, match="no classes"):
            whitener.set_partial_fit_request(classes=True)
        with pytest.raises(TypeError, match="no partial_fit"):
            hp.RDA().set_partial_fit_request(sample_weight=True)
