"""Rows with gaps, beside complete rows and beside what a user of NumPy or scikit-learn would do."""

import hajipata_rs as hp
import numpy as np
import pytest
from jobs import WORKLOADS, generate
from real import drawn, split
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from support import extra_megabytes

#: What removes values from `X`, as code, because memory is measured in another process.
GAPS = {
    "band": "X[np.random.default_rng(0).random(len(X)) < 1 / 3, 5] = np.nan",
    "cells": "X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan",
}


def with_gaps(X, gaps):
    X = X.copy()
    exec(GAPS[gaps], {"np": np, "X": X})
    return X


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
@pytest.mark.parametrize(("workload", "gaps", "times"), [("pixels", "band", 1.5), ("sensors", "cells", 10)])
def bench_classify_with_gaps(race, note, workload, gaps, times, kind):
    X, y = generate(*WORKLOADS[workload])
    model, rows = kind(missing="use").fit(X, y), with_gaps(X, gaps)
    race(lambda: model.classify(rows, missing="use"), {"complete rows": lambda: model.classify(X)}, 1 / times)
    n, d, k = WORKLOADS[workload]
    setup = f"X = np.random.default_rng(1).standard_normal(({n}, {d}))\n"
    setup += f"model = hp.{kind.__name__}().fit(X, np.arange({n}) % {k})\n{GAPS[gaps]}\n"
    megabytes = extra_megabytes(setup, "model.classify(X, missing='use')")
    note(f"{megabytes:.0f} MB with the result (target 64)")


@pytest.mark.parametrize("gaps", GAPS)
@pytest.mark.parametrize("count", [100, 50_000])
def bench_impute(race, gaps, count):
    """The peer solves once for each pattern of gaps."""
    X, _, test = split("landsat")
    gaussian, rows = hp.Gaussian.fit(X), with_gaps(drawn(test, count), gaps)
    mean, precision = gaussian.mean, np.linalg.inv(gaussian.covariance)

    def by_pattern():
        filled, is_gap = rows.copy(), np.isnan(rows)
        pulls, keys = np.where(is_gap, 0, rows - mean) @ precision, is_gap @ (1 << np.arange(rows.shape[1]))
        order = np.argsort(keys)
        for alike in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            absent = np.flatnonzero(is_gap[alike[0]])
            shifts = np.linalg.solve(precision[absent[:, None], absent], pulls[alike[:, None], absent].T)
            filled[alike[:, None], absent] = mean[absent] - shifts.T
        return filled

    np.testing.assert_allclose(gaussian.impute(rows), by_pattern())
    race(lambda: gaussian.impute(rows), {"numpy": by_pattern}, 2)


@pytest.mark.filterwarnings("ignore:.*Early stopping")
@pytest.mark.parametrize("gaps", GAPS)
@pytest.mark.parametrize("data", ["landsat", "generated"])
def bench_fit_with_gaps(race, gaps, data):
    X, y = split("landsat")[:2] if data == "landsat" else generate(200_000, 8, 8)
    rows = with_gaps(X, gaps)
    imputer = IterativeImputer(max_iter=3, skip_complete=True)
    theirs = {"IterativeImputer first": lambda: hp.QDA().fit(imputer.fit_transform(rows), y)}
    race(lambda: hp.QDA(missing="use").fit(rows, y), theirs, 2)
