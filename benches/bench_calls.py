"""Every other public call, beside the nearest thing in NumPy, SciPy or scikit-learn."""

import functools
import pickle

import hajipata_rs as hp
import numpy as np
import peers
import pytest
from jobs import generate
from sklearn import decomposition, metrics, naive_bayes, neighbors, preprocessing


def fitted(ours, theirs, method, returns_rows=False):
    """A case that fits both models, and then races one method of theirs against ours of the same name."""

    def case(X, y):
        models = ours().fit(X, y), theirs().fit(X, y)
        rows = models[0].transform(X) if returns_rows else X
        return [
            functools.partial(getattr(model, method), *((X, y) if method in ("fit", "score") else (rows,)))
            for model in models
        ]

    return case


def qda_peers(X, y):
    return {"numpy": peers.NumpyQDA().fit(X, y), "triangular": peers.TriangularQDA().fit(X, y)}


def qda_scores(method):
    def case(X, y):
        theirs = {name: functools.partial(getattr(peer, method), X) for name, peer in qda_peers(X, y).items()}
        return functools.partial(getattr(hp.QDA().fit(X, y), method), X), theirs

    return case


def classify(X, y):
    ours = hp.QDA().fit(X, y)
    theirs = {
        name: lambda peer=peer: peer.predict_proba(X).max(axis=1) for name, peer in qda_peers(X, y).items()
    }
    return lambda: ours.classify(X, min_p_value=0.01), theirs


def boundary(X, y):
    surface = hp.QDA().fit(X, y).boundary(0, 1)
    return lambda: surface(X), lambda: peers.in_blocks(
        lambda rows: np.einsum("rf,rf->r", rows @ surface.S + 2 * surface.c, rows) + surface.F, X, X.shape[1]
    )


def sample(X, y):
    gaussian, rng = hp.Gaussian.fit(X), np.random.default_rng(0)
    return lambda: gaussian.sample(len(X), rng), lambda: rng.multivariate_normal(
        gaussian.mean, gaussian.covariance, len(X), method="cholesky"
    )


def density(method):
    def case(X, y):
        logpdf = peers.densities(X, X)["numpy"]
        finish = {"pdf": np.exp, "log_likelihood": np.sum, "mahalanobis": lambda logs: np.sqrt(-logs)}[method]
        return functools.partial(getattr(hp.Gaussian.fit(X), method), X), lambda: finish(logpdf())

    return case


def curve(X, y):
    x, t = np.ascontiguousarray(X[:, :2].T)
    model = hp.PolynomialRegression(5).fit(x, t)
    return lambda: model.predict(x), lambda: np.polynomial.polynomial.polyval(x, model.coef_)


def sklearn_model(kind):
    return peers.CLASSIFIERS[kind]["sklearn"]


def whitening_pca():
    return decomposition.PCA(whiten=True)


def fisher():
    return sklearn_model("LDA")().set_params(solver="eigen")


CASES = {
    "mean": lambda X, y: (lambda: hp.mean(X), lambda: X.mean(axis=0)),
    "correlation": lambda X, y: (lambda: hp.correlation(X), lambda: np.corrcoef(X, rowvar=False)),
    "weighted covariance": lambda X, y: (
        lambda: hp.covariance(X, sample_weight=y),
        lambda: np.cov(X, rowvar=False, aweights=y),
    ),
    "Gaussian.fit": lambda X, y: (
        lambda: hp.Gaussian.fit(X),
        lambda: peers.stats.multivariate_normal(X.mean(axis=0), np.cov(X, rowvar=False)),
    ),
    "evaluate": lambda X, y: (lambda: hp.evaluate(y, y[::-1]), lambda: metrics.confusion_matrix(y, y[::-1])),
    "compare_degrees": lambda X, y: (
        lambda: hp.compare_degrees(X[:, 0], X[:, 1], range(4)),
        lambda: [np.polyfit(X[:, 0], X[:, 1], m) for m in range(4)],
    ),
    "classify": classify,
    "boundary": boundary,
    "sample": sample,
    "polynomial predict": curve,
    **{method: density(method) for method in ("pdf", "log_likelihood", "mahalanobis")},
    **{
        f"NaiveBayes.{method}": fitted(hp.NaiveBayes, naive_bayes.GaussianNB, method)
        for method in ("fit", "predict")
    },
    **{
        f"NearestMean.{method}": fitted(hp.NearestMean, neighbors.NearestCentroid, method)
        for method in ("fit", "predict")
    },
    **{
        f"LDA.{method}": fitted(hp.LDA, fisher, method)
        for method in ("predict_log_proba", "decision_function", "transform", "score")
    },
    **{f"QDA.{method}": qda_scores(method) for method in ("discriminants", "mahalanobis", "score_samples")},
    **{
        f"{kind.__name__}.{method}": fitted(kind, peer, method, method == "inverse_transform")
        for kind, peer in [
            (hp.Standardizer, preprocessing.StandardScaler),
            (hp.Decorrelator, decomposition.PCA),
            (hp.Whitener, whitening_pca),
        ]
        for method in ("fit", "transform", "inverse_transform")
    },
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    "shape", [(100, 4, 2), (10_000, 32, 12), (1_000_000, 8, 4), (10_000, 200, 4)], ids=str
)
def bench_call(race, shape, name):
    ours, theirs = CASES[name](*generate(*shape))
    race(ours, theirs if isinstance(theirs, dict) else {"peer": theirs})


@pytest.mark.parametrize("method", ["leave_one_out", "distance_threshold"])
def bench_validation(race, method):
    X, y = generate(50_000, 16, 6)
    model, folds = hp.QDA().fit(X, y), np.arange(len(y)) % 5

    def five_folds():
        return [
            peers.NumpyQDA().fit(X[folds != fold], y[folds != fold]).predict_proba(X[folds == fold])
            for fold in range(5)
        ]

    race(lambda: getattr(model, method)(X, y), {"numpy, five folds": five_folds})


def bench_save_and_load(benchmark, note, tmp_path):
    model = hp.QDA().fit(*generate(50_000, 200, 16))
    benchmark(lambda: (model.save(tmp_path / "model"), hp.load(tmp_path / "model")))
    note(f"{benchmark.stats.stats.min * 1e3:10.4f} ms for {len(pickle.dumps(model)) / 1e6:.1f} MB")


@pytest.mark.parametrize("degree", [3, 9])
def bench_polynomial_fit(race, degree):
    x, t = np.random.default_rng(0).standard_normal((2, 10_000_000))
    race(
        lambda: hp.PolynomialRegression(degree).fit(x, t),
        {"numpy.polyfit": lambda: np.polyfit(x, t, degree)},
        target=3,
    )


@pytest.mark.parametrize("shape", [(2_000_000, 8, 8), (50_000, 200, 16)], ids=str)
def bench_standardise(race, shape):
    X = generate(*shape)[0]
    race(
        lambda: hp.Standardizer().fit_transform(X),
        {"sklearn": lambda: preprocessing.StandardScaler().fit_transform(X)},
        target=3,
    )


@pytest.mark.parametrize("d", [8, 20, 32, 64, 200, 512, 2048])
def bench_symmetric_eigen(race, d):
    A = np.atleast_2d(np.cov(np.random.default_rng(0).standard_normal((d, 2 * d))))
    race(lambda: hp.symmetric_eigen(A), {"numpy.linalg.eigh": lambda: np.linalg.eigh(A)})
