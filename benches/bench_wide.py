"""One thing varied at a time around the four workloads."""

import numpy as np
import pytest
from jobs import WORKLOADS, converted, generate, race_job
from sklearn.datasets import load_breast_cancer
from support import real_data

MAIN = ["QDA.fit", "QDA.predict", "LDA.fit", "LDA.predict"]
UNLABELLED = ["covariance", "whiten", "logpdf"]
DTYPES = ["float32", "float16", "uint8", "uint16", "int32", "int64", ">f8"]
LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "beside labels": lambda X: np.c_[X, X[:, 0]][:, :-1],
}
WORDS = np.array([f"class number {number}" for number in range(1000)])


@pytest.mark.parametrize("name", ["QDA.predict", "LDA.predict", "LDA.predict_proba", "whiten", "logpdf"])
@pytest.mark.parametrize("rows", [1, 100, 10_000])
@pytest.mark.parametrize("workload", ["pixels", "sensors", "spectra"])
def bench_scored_rows(race, workload, rows, name):
    race_job(race, name, *generate(10_000, *WORKLOADS[workload][1:]), rows)


@pytest.mark.parametrize("name", ["QDA.fit", "LDA.fit", "covariance"])
@pytest.mark.parametrize("shape", [(100, 4, 2), (10_000, 8, 8), (10_000, 32, 12), (10_000, 200, 16)], ids=str)
def bench_fitted_rows(race, shape, name):
    race_job(race, name, *generate(*shape))


@pytest.mark.parametrize("name", MAIN + UNLABELLED)
@pytest.mark.parametrize("d", [1, 2, 3, 5, 16, 100, 768, 2048])
def bench_features(race, d, name):
    k = 8 if d <= 100 else 2
    n = max(3 * d * k, min(2_000_000, 8_000_000 // d))
    race_job(race, name, *generate(n, d, k), None if d < 2048 or "fit" in name else 2000)


@pytest.mark.parametrize("name", [*MAIN, "LDA.predict_proba"])
@pytest.mark.parametrize(
    "shape",
    [(2_000_000, 8, 2), (50_000, 200, 2), (200_000, 8, 100), (50_000, 8, 1000), (100_000, 32, 1000)],
    ids=str,
)
def bench_classes(race, shape, name):
    race_job(race, name, *generate(*shape), None if "fit" in name or shape[2] < 1000 else 10_000)


@pytest.mark.parametrize("name", ["QDA.fit", "LDA.predict", "logpdf"])
@pytest.mark.parametrize("layout", [*DTYPES, *LAYOUTS])
@pytest.mark.parametrize("workload", ["pixels", "spectra"])
def bench_layouts(race, workload, layout, name):
    X, y = generate(*WORKLOADS[workload])
    race_job(race, name, LAYOUTS[layout](X) if layout in LAYOUTS else converted(X, layout), y)


@pytest.mark.parametrize("name", MAIN)
@pytest.mark.parametrize("labels", ["sorted", "text", "objects"])
@pytest.mark.parametrize("workload", ["pixels", "sensors"])
def bench_labels(race, workload, labels, name):
    X, y = generate(WORKLOADS[workload][0] // 4, *WORKLOADS[workload][1:])
    if labels == "sorted":
        X, y = X[y.argsort()], np.sort(y)
    else:
        y = WORDS.astype(object if labels == "objects" else str)[y]
    race_job(race, name, X, y)


@pytest.mark.parametrize("name", [*MAIN, "logpdf"])
@pytest.mark.parametrize("copies", [1, 100])
@pytest.mark.parametrize("data", ["breast cancer", "satellite", "vowel"])
def bench_real_data(race, data, copies, name):
    X, y = load_breast_cancer(return_X_y=True) if data == "breast cancer" else real_data(data)[:2]
    race_job(race, name, np.tile(X, (copies, 1)), np.tile(np.unique(y, return_inverse=True)[1], copies))
