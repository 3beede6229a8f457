"""One small fitted object of each kind, and the results that tell it from any other.

Run this file to add the models of a new format version to `store/samples/`.
Those of released versions never change.
"""

import json
import pickle
import sys
from pathlib import Path

import hajipata_rs as hp
import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent / "store" / "samples"
# Exact in binary, so the same on every machine and in every NumPy.
ROWS = (np.arange(120.0).reshape(40, 3) ** 2 * 37 % 101) / 8 + np.arange(40)[:, None] % 3 * 4
NUMBERS = np.arange(40) % 3
GAPPY = np.where(np.arange(120).reshape(40, 3) % 7 == 3, np.nan, ROWS)
# Far more features than a class has rows, so each class is kept as a shared part and a low-rank one.
WIDE = (np.arange(40 * 36.0).reshape(40, 36) ** 3 % 1009) / 64
NAMES = np.array(["oak", "elm", "fir"])[NUMBERS]
TOTALLED = np.c_[ROWS, ROWS[:, 0] + ROWS[:, 1]]
TABLE = pd.DataFrame(ROWS, columns=["red", "green", "blue"]).assign(
    soil=pd.Categorical(["clay", None, "sand", "peat"] * 10), zone=pd.Categorical(np.arange(40) // 25)
)


def with_bands(model):
    bands = [
        hp.Band(3 - j, name, 0.5, -1.0, f"{name}.tif", j, 0) for j, name in enumerate(["nir", "red", "blue"])
    ]
    model.features_ = hp.Features(3, bands=tuple(bands))
    return model


def fitted_objects():
    frame = pd.DataFrame(ROWS, columns=["red", "green", "blue"])
    return {
        "qda": hp.QDA(priors={"oak": 0.5, "elm": 0.3, "fir": 0.2}, shrinkage=0.1).fit(frame, NAMES),
        "qda-parameters": hp.QDA.from_parameters(ROWS[:2], [np.eye(3), 2 * np.eye(3)], classes=[False, True]),
        "lda": hp.LDA(costs=[[0, 1, 5], [1, 0, 1], [2, 1, 0]], n_components=1).fit(
            ROWS, NUMBERS.astype(np.uint8)
        ),
        "lda-streaming": hp.LDA().partial_fit(ROWS, NUMBERS),
        "naive-bayes": hp.NaiveBayes(ddof=1).fit(ROWS, NUMBERS, 1 + NUMBERS),
        "nearest-mean": hp.NearestMean().fit(ROWS, NAMES.astype(object)),
        "rda": hp.RDA(folds=3).fit(ROWS, NUMBERS),
        "standardizer": hp.Standardizer().fit(frame),
        "decorrelator": hp.Decorrelator().fit(ROWS),
        "whitener": hp.Whitener(n_components=2).fit(ROWS),
        "whitener-cholesky": hp.Whitener("cholesky").fit(ROWS),
        "gaussian": hp.Gaussian.fit(frame),
        "moments": hp.Moments().update(ROWS),
        "class-moments": hp.ClassMoments().update(ROWS, NAMES),
        "polynomial": hp.PolynomialRegression(2).fit(ROWS[:, 0], ROWS[:, 1]),
        "qda-gaps": hp.QDA(missing="use").fit(GAPPY, NAMES),
        "qda-calibrated": hp.QDA().fit(ROWS, NUMBERS).calibrate(ROWS, NUMBERS, folds=3),
        "qda-thin": hp.QDA().fit(WIDE, np.arange(40) % 20),
        "gaussian-gaps": hp.Gaussian.fit(GAPPY, missing="use"),
        "mda": hp.MDA(2, folds=3).fit(frame, NAMES),
        "mda-refined": hp.MDA(folds=3).fit(ROWS, ROWS[:, 0] > ROWS[:, 1]),
        "rda-groups": hp.RDA(folds=3).fit(ROWS, NUMBERS, groups=np.arange(40) // 5),
        "qda-total": hp.QDA().fit(TOTALLED, NUMBERS),
        "gaussian-total": hp.Gaussian.fit(TOTALLED),
        "qda-categories": hp.QDA().fit(TABLE, NAMES),
        "lda-categories-streaming": hp.LDA().partial_fit(TABLE, NAMES),
        "mda-categories": hp.MDA(folds=3).fit(TABLE, NAMES),
        "mixture-categories": hp.GaussianMixture(2).fit(TABLE),
        "qda-scene": with_bands(hp.QDA().fit(ROWS, NUMBERS)),
        **{
            f"mixture-{kind}": hp.GaussianMixture(2, covariance_type=kind).fit(ROWS)
            for kind in ("full", "tied", "diag", "spherical")
        },
    }


def unbuilt_streams():
    """Streams on which the rules of format version 1 and today's differ, each with some rows to score.

    `models/version-1-streams` holds them as release 0.1.0 saved them, which is without a model.
    """
    wide = np.c_[ROWS, ROWS**2 % 7, ROWS**3 % 5]
    noisy = np.c_[ROWS, 1 + NUMBERS * 2.0**-52]
    point = ROWS * (NUMBERS > 0)[:, None]
    cases = {
        "qda-few-rows": (hp.QDA(), wide),
        "qda-shrunk": (hp.QDA(shrinkage=0.1), wide),
        "lda-fading": (hp.LDA(), wide),
        "qda-point": (hp.QDA(), point),
        "naive-bayes-point": (hp.NaiveBayes(), point),
        "whitener-noise": (hp.Whitener("cholesky"), noisy),
    }
    return {name: (model.partial_fit(rows, NUMBERS), rows[:3]) for name, (model, rows) in cases.items()}


def unbuilt_streams_of_version_2():
    """Likewise for `models/version-2-streams`. The rows of the last lack a part of a total."""
    wide, totalled = WIDE[:, :20], TOTALLED
    flags = np.array([[0, 0], [1, 1], [0, 1], [1, 0]])
    return {
        "qda-copies": (hp.QDA().partial_fit(wide.repeat(10, axis=0), NUMBERS.repeat(10)), wide[:3]),
        "qda-flags": (hp.QDA().partial_fit(flags, [0, 0, 1, 1], sample_weight=[900, 20, 50, 30]), flags),
        "lda-total": (hp.LDA(missing="use").partial_fit(totalled, NUMBERS), totalled[:3] * [np.nan, 1, 1, 1]),
    }


#: These are also stored without their moments.
COMPACT = ["qda", "qda-thin", "rda", "whitener"]
ATTRIBUTES = """classes_ counts_ priors_ means_ pooling_ shrinkage_ covariances_ covariance_ variances_
feature_names_in_ mean_ scale_ matrix_ rank_ explained_variance_ coef_ coef_std_errors_ sigma_
log_likelihood_ temperature_ weights_ count mean classes counts means"""


def results(fitted, has_moments=True):
    """Plain lists by name. It ends by adding rows to any moments, so `fitted` changes."""
    features = getattr(fitted, "features_", None) or hp.Features(0)
    source = TABLE if features.categories else {36: WIDE, 4: TOTALLED}.get(features.width, ROWS)
    rows = ROWS[:5, :1] if isinstance(fitted, hp.PolynomialRegression) else source[:5]
    if getattr(fitted, "missing", None) == "use":
        rows = GAPPY[:5]
    found = {name: getattr(fitted, name) for name in ATTRIBUTES.split() if hasattr(fitted, name)}
    methods = ["predict", "discriminants", "transform", "logpdf", "prediction_interval"]
    methods += ["predict_proba", "score_samples"]
    if source is WIDE:
        # They would fill most of the file of results, and the scores depend on them.
        del found["covariances_"]
    found |= {name: getattr(fitted, name)(rows) for name in methods if hasattr(fitted, name)}
    if hasattr(fitted, "inverse_transform"):
        found["inverse_transform"] = fitted.inverse_transform(found["transform"])
    if features.bands:
        found["bands"] = list(map(str, features.bands))
    if hasattr(fitted, "cv_results_"):
        found["cv_errors"] = fitted.cv_results_["error"]
    if has_moments and hasattr(fitted, "partial_fit") and getattr(fitted, "moments_", True):
        labels = fitted.predict(source[:9]) if hasattr(fitted, "predict") else None
        fitted.partial_fit(
            TABLE[:9].assign(red=ROWS[:9, 0] + 1) if source is TABLE else source[:9] + 1, labels
        )
        found["continued"] = fitted.transform(rows) if labels is None else fitted.discriminants(rows)
    return {name: np.asarray(value).tolist() for name, value in found.items()}


if __name__ == "__main__":
    folder = FOLDER / f"version-{sys.argv[1]}"
    folder.mkdir(parents=True)
    objects = fitted_objects()
    for name, fitted in objects.items():
        fitted.save(folder / f"{name}.safetensors")
    for name in COMPACT:
        objects[name].save(folder / f"{name}-compact.safetensors", moments=False)
    (folder / "all.pickle").write_bytes(pickle.dumps(objects, 4))
    lines = (f"{json.dumps(name)}: {json.dumps(results(fitted))}" for name, fitted in objects.items())
    (folder / "results.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
