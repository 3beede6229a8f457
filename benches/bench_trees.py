"""`MDA` beside a random forest and XGBoost on real tables, each with its default settings."""

import time

import hajipata_rs as hp
import numpy as np
import pandas as pd
from real import drawn
from sklearn.ensemble import RandomForestClassifier
from support import shared_file
from timing import best_time
from xgboost import XGBClassifier

ROWS = 50_000
#: A smaller table is tested on each third in turn, and is not timed.
FEWEST_TIMED_ROWS = 3000


def read(path):
    frame = pd.read_csv(path, dtype={"label": str})
    labels = np.unique(frame.pop("label"), return_inverse=True)[1]
    text = frame.columns.difference(frame.select_dtypes("number").columns)
    return frame.astype(dict.fromkeys(text, "category")), labels


def measured(model, X, y):
    """MDA gets the frame as it is, and the trees get its indicators in float32."""
    is_ours, is_timed = isinstance(model, hp.MDA), len(y) >= FEWEST_TIMED_ROWS
    X = X if is_ours else pd.get_dummies(X).to_numpy(np.float32)
    wrong = []
    for third in range(1 if is_timed else 3):
        is_test, start = np.arange(len(y)) % 3 == third, time.perf_counter()
        model.fit(X[~is_test], y[~is_test])
        fitting = time.perf_counter() - start
        wrong.append(model.predict(X[is_test]) != y[is_test])
    figures = {"errors": 100 * np.concatenate(wrong).mean()}
    if is_timed:
        positions = drawn(np.flatnonzero(is_test), ROWS)
        rows = X.iloc[positions] if is_ours else X[positions]
        figures["fit"] = fitting
        figures["predict"] = best_time(lambda: model.predict(rows))
        figures["predict_proba"] = best_time(lambda: model.predict_proba(rows))
    return figures


def bench_mda_beside_trees(note):
    makers = {
        "MDA": hp.MDA,
        "forest": lambda: RandomForestClassifier(n_jobs=-1, random_state=0),
        "XGBoost": XGBClassifier,
    }
    tables = {path.name: read(path) for path in sorted(shared_file("tables").glob("*.csv.gz"))}
    figures = pd.DataFrame(
        {
            (model, name): measured(make(), *table)
            for model, make in makers.items()
            for name, table in tables.items()
        }
    ).T
    errors = figures.errors.unstack(level=0)
    note(f"mean errors on {len(tables)} tables, %: {errors.mean().round(2).to_dict()}")
    for call in "fit", "predict", "predict_proba":
        seconds = figures[call].unstack(level=0).dropna()
        peer = seconds.forest if call == "fit" else seconds[["forest", "XGBoost"]].min(axis=1)
        ratios = peer / seconds.MDA
        note(f"{call}: {np.exp(np.log(ratios).mean()):.2f}x, geometric mean; {ratios.round(2).to_dict()}")
