"""Prints the README's table: errors and speed on the Statlog Landsat pixels, beside other tools.

Every model has its default settings and all cores. A time is the best of several runs. The rows to predict
are test rows drawn at random, in float32, which is the type that the trees work in.
"""

import functools
import os
import sys
from pathlib import Path

# A pinned, older BLAS kernel would flatter us.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

import hajipata_rs as hp  # noqa: E402
import numpy as np  # noqa: E402
import peers  # noqa: E402
from real import drawn  # noqa: E402
from sklearn.ensemble import RandomForestClassifier  # noqa: E402
from support import real_data  # noqa: E402
from timing import best_time  # noqa: E402
from xgboost import XGBClassifier  # noqa: E402

ROWS = 300_000


#: What makes each model. Of several ways to write one, the fastest counts.
MODELS = {
    "**`hp.QDA`**": [hp.QDA],
    "QDA in a Numba kernel": [lambda: peers.NumbaQDA(np.float32)],
    "QDA in NumPy": [lambda: peers.NumpyQDA(np.float32), lambda: peers.TriangularQDA(np.float32)],
    "scikit-learn's QDA": [peers.CLASSIFIERS["QDA"]["sklearn"]],
    "**`hp.MDA`**": [hp.MDA],
    "scikit-learn's random forest": [lambda: RandomForestClassifier(n_jobs=-1, random_state=0)],
    "XGBoost": [XGBClassifier],
}


def milliseconds(seconds):
    value = seconds * 1e3
    return f"{value:.2g} ms" if value < 10 else f"{value:,.0f} ms"


def main():
    X, y, is_training = real_data("satellite")
    y = np.unique(y, return_inverse=True)[1]
    training, test, truth = (X[is_training], y[is_training]), X[~is_training], y[~is_training]
    test = np.ascontiguousarray(test, np.float32)
    rows, timed = drawn(test, ROWS), functools.partial(best_time, budget=1)

    def measure(make):
        model = make().fit(*training)
        errors = np.count_nonzero(model.predict(test) != truth)  # Numba compiles here.
        return timed(lambda: model.predict(rows)), timed(lambda: make().fit(*training)), errors

    print(hp.runtime_info(), file=sys.stderr)
    print(f"| Model | Errors in {len(test):,} test rows | Fit {len(X) - len(test):,} rows", end=" ")
    print(f"| Predict {ROWS:,} rows |")
    print("|---|--:|--:|--:|")
    for name, makers in MODELS.items():
        predicting, fitting, errors = min(map(measure, makers))
        print(f"| {name} | {errors} | {milliseconds(fitting)} | {milliseconds(predicting)} |", flush=True)


if __name__ == "__main__":
    main()
