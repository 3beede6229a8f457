"""Answers out of fold and calibration, beside scikit-learn."""

import hajipata_rs as hp
import numpy as np
import pytest
from jobs import generate
from real import split
from sklearn.calibration import CalibratedClassifierCV
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_predict

DATA = {
    "small": lambda: generate(200, 4, 2),
    "landsat": lambda: split("landsat")[:2],
    "large": lambda: generate(300_000, 32, 12),
}


@pytest.mark.parametrize("data", DATA)
def bench_out_of_fold(race, data):
    X, y = DATA[data]()
    groups, peer = np.arange(len(y)) // 10, QuadraticDiscriminantAnalysis()
    race(
        lambda: hp.QDA().out_of_fold(X, y, groups=groups),
        {
            "sklearn": lambda: cross_val_predict(
                peer, X, y, groups=groups, cv=GroupKFold(), method="predict_proba"
            )
        },
        2,
    )


@pytest.mark.parametrize("data", DATA)
def bench_calibrate(race, data):
    X, y = DATA[data]()
    peer = CalibratedClassifierCV(QuadraticDiscriminantAnalysis(), method="temperature", ensemble=False)
    race(lambda: hp.QDA().fit(X, y).calibrate(X, y), {"sklearn": lambda: peer.fit(X, y)}, 2)
