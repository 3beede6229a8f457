"""Compares every kernel with plain NumPy, at the SIMD level in use.

    HAJIPATA_SIMD=avx2 python tests/simd_check.py

It needs only NumPy and hajipata_rs, and its inputs are small, so it can run on an emulated processor.
To cover a new model, write a `check_…` function that takes a `Sample`, and add it to `CHECKS`.
"""

import itertools
import json
import sys
import tempfile
import warnings
from pathlib import Path

import hajipata_rs as hp
import numpy as np

#: Narrow rows have kernels of their own. 41 ends inside a block, and 230 takes several passes.
WIDTHS = [*range(1, 14), 41, 230]
#: Only fitting changes its path again, at these widths.
FITTING_WIDTHS = [515, 770]
#: Whole strips at every level, which a transform writes directly, and a number that ends inside a strip.
WHOLE_ROWS, RAGGED_ROWS = 96, 101
DTYPES = [
    *map(np.dtype, ["?", "i1", "u1"]),
    *(
        np.dtype(order + code)
        for order in "<>"
        for code in ["f8", "f4", "f2", "i2", "i4", "i8", "u2", "u4", "u8"]
    ),
]
LAYOUTS = {
    "C": lambda X: X,
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
}
RNG = np.random.default_rng(0)
#: Whether each comparison so far agreed.
VERDICTS = []


def compare(name, actual, expected, float32_tolerance=1e-6):
    """Labels must be equal, and numbers as near as their type allows."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    tolerance = {"f": float32_tolerance, "d": 1e-9}.get(actual.dtype.char, 0)
    agrees = actual.shape == expected.shape and np.allclose(
        actual, expected, tolerance, tolerance, equal_nan=True
    )
    VERDICTS.append(agrees)
    if not agrees:
        print(f"DIFFERENT: {name}")


# ---- The formulas, in NumPy


def log_sum_exp(values):
    return np.logaddexp.reduce(values, axis=1)


def moments(X, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    mean = weights @ X / weights.sum()
    scaled = (X - mean) * np.sqrt(weights / weights.sum())[:, None]
    return mean, scaled.T @ scaled


class Components:
    """Gaussians with a weight each: the classes of a classifier, or the parts of a mixture."""

    def __init__(self, weights, means, covariances):
        self.weights, self.means, self.covariances = np.array(weights), np.array(means), np.array(covariances)
        factors = np.linalg.cholesky(self.covariances)
        self._inverses = np.linalg.inv(factors)
        half_log_determinants = np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self._peaks = np.log(weights) - half_log_determinants - self.means.shape[1] / 2 * np.log(2 * np.pi)

    def scores(self, rows):
        """The Mahalanobis distance and ln(weight × density), each as rows by components."""
        whitened = (rows - self.means[:, None]) @ self._inverses.transpose(0, 2, 1)
        squares = (whitened**2).sum(axis=2).T
        return np.sqrt(squares), self._peaks - squares / 2

    def labels(self, rows):
        return self.scores(rows)[1].argmax(axis=1)


class Mixtures(Components):
    """The classes of a fitted MDA."""

    def __init__(self, model):
        mixtures = map(model.mixture, model.classes_)
        self._classes = [
            Components(prior * mixture.weights_, mixture.means_, mixture.covariances_)
            for prior, mixture in zip(model.priors_, mixtures, strict=True)
        ]

    def scores(self, rows):
        """A class's distance is that of its likeliest component."""
        scores = [components.scores(rows) for components in self._classes]
        distances = [own[np.arange(len(rows)), logs.argmax(axis=1)] for own, logs in scores]
        return np.transpose(distances), np.transpose([log_sum_exp(logs) for _, logs in scores])


class Sample:
    """Labelled rows to fit, with their moments, and rows to score."""

    def __init__(self, width):
        self.name = f"width {width}"
        # Five classes overrun a block of four outputs. Wide rows make do with three, for time.
        self.classes = 5 if width < 100 else 3
        self.y = RNG.permutation((width + 40) * self.classes) % self.classes
        centres = RNG.normal(3, 2 / np.sqrt(width), (self.classes, width))
        # The last class is so far from the others that its posterior underflows.
        centres[-1] += 5
        noise = RNG.standard_normal((len(self.y), width)) * (1 + self.y[:, None] / 10)
        self.X = noise + np.roll(noise, 1, axis=1) / 3 + centres[self.y]
        self.weights = RNG.uniform(0.5, 2, len(self.y))
        self.mean, self.covariance = moments(self.X)
        self.rows = self.X[:RAGGED_ROWS]


def class_moments(X, y, weights):
    """The priors, the means and the covariances."""
    parts = [moments(X[y == label], weights[y == label]) for label in range(y.max() + 1)]
    return np.bincount(y, weights) / weights.sum(), *map(np.array, zip(*parts, strict=True))


def near_ties(components, rows, count=6):
    """Rows so near a boundary that float32 cannot place them, though float64 can."""
    labels = components.labels(rows)
    inside = rows[labels == labels[0]][:1].repeat(count, axis=0)
    outside = rows[labels != labels[0]][:count]
    for _ in range(26):
        middle = (inside + outside) / 2
        is_inside = (components.labels(middle) == labels[0])[:, None]
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    return np.concatenate([inside, outside])


# ---- The checks


def check_sinks(name, model, rows, distances, log_joint):
    """Every score of a classifier, given each row's distance and ln(prior × density) for each class."""
    log_density = log_sum_exp(log_joint)
    tempered = log_joint / model.temperature_
    log_posteriors = tempered - log_sum_exp(tempered)[:, None]
    expected = {
        "predict": log_joint.argmax(axis=1),
        "predict_proba": np.exp(log_posteriors),
        "predict_log_proba": log_posteriors,
        "discriminants": -2 * log_joint - rows.shape[1] * np.log(2 * np.pi),
        "mahalanobis": distances,
        "score_samples": log_density,
    }
    for method, values in expected.items():
        compare(f"{name} {method}", getattr(model, method)(rows), values)
    # Linear models leave out a term that all classes share, so only differences are compared.
    decisions = model.decision_function(rows)
    compare(f"{name} decision_function", decisions - decisions[:, :1], log_joint - log_joint[:, :1])
    check_classify(name, model, rows, distances, np.exp(log_posteriors))


def check_classify(name, model, rows, distances, posteriors):
    index = posteriors.argmax(axis=1)
    distance, probability = distances[np.arange(len(rows)), index], posteriors.max(axis=1)
    farthest = np.sort(distance)[-10:-8].mean()
    index[(distance > farthest) | (probability < 0.6)] = hp.REJECTED
    rows = rows.copy()
    rows[3::17, -1] = distance[3::17] = probability[3::17] = np.nan
    index[3::17] = hp.NO_DATA
    result = model.classify(rows, max_distance=farthest, min_probability=0.6)
    compare(f"{name} classify index", result.index, index)
    compare(f"{name} classify numbers", [result.probability, result.distance], [probability, distance])


def check_classifiers(sample):
    X, y, rows = sample.X, sample.y, sample.rows
    priors, means, covariances = class_moments(X, y, np.ones(len(y)))
    pooled = np.tensordot(priors, covariances, 1)
    costs = RNG.uniform(1, 5, (sample.classes,) * 2) * (1 - np.eye(sample.classes))
    for model, matrices in [
        (hp.QDA(pooling=0, shrinkage=0), covariances),
        (hp.LDA(shrinkage=0), pooled[None]),
        (hp.NaiveBayes(), covariances * np.eye(X.shape[1])),
    ]:
        name, components = f"{sample.name} {type(model).__name__}", Components(priors, means, matrices)
        model.fit(X, y)
        fitted = [model.gaussian(label).covariance for label in range(len(matrices))]
        compare(f"{name} fit", np.vstack([model.means_, *fitted]), np.vstack([means, *matrices]))
        distances, log_joint = components.scores(rows)
        check_sinks(name, model, rows, distances, log_joint)
        ties = near_ties(components, rows)
        labels = np.concatenate([log_joint.argmax(axis=1), components.labels(ties)])
        compare(f"{name} near ties", model.predict(np.concatenate([rows, ties])), labels)
        risks = np.exp(log_joint - log_sum_exp(log_joint)[:, None]) @ costs
        compare(f"{name} costs", model.set_params(costs=costs).fit(X, y).predict(rows), risks.argmin(axis=1))


def check_weighted_fit(sample):
    _, means, covariances = class_moments(sample.X, sample.y, sample.weights)
    model = hp.QDA(pooling=0, shrinkage=0).fit(sample.X, sample.y, sample.weights)
    compare(f"{sample.name} weighted means", model.means_, means)
    compare(f"{sample.name} weighted covariances", model.covariances_, covariances)


def check_gaussian(sample):
    gaussian = hp.Gaussian.fit(sample.X, shrinkage=0)
    distances, logs = Components([1], [sample.mean], [sample.covariance]).scores(sample.rows)
    compare(f"{sample.name} Gaussian mahalanobis", gaussian.mahalanobis(sample.rows), distances[:, 0])
    compare(f"{sample.name} logpdf", gaussian.logpdf(sample.rows), logs[:, 0])
    # Densities are so small that any two would pass for equal.
    compare(f"{sample.name} pdf", np.log(gaussian.pdf(sample.rows)), logs[:, 0])
    compare(f"{sample.name} log_likelihood", gaussian.log_likelihood(sample.rows), logs.sum())


def check_transforms(sample):
    """A diagonal, a triangular and a dense map."""
    rows, centred = sample.rows, sample.rows - sample.mean
    variances, axes = np.linalg.eigh(sample.covariance)
    for name, transform, expected in [
        ("Standardizer", hp.Standardizer(), centred / np.sqrt(sample.covariance.diagonal())),
        (
            "Cholesky",
            hp.Whitener("cholesky"),
            np.linalg.solve(np.linalg.cholesky(sample.covariance), centred.T).T,
        ),
        ("ZCA", hp.Whitener("zca"), centred @ axes / np.sqrt(variances) @ axes.T),
    ]:
        transform.fit(sample.X)
        for count in (1, WHOLE_ROWS, RAGGED_ROWS):
            compare(
                f"{sample.name} {name}, {count} rows", transform.transform(rows[:count]), expected[:count]
            )
        single = rows.astype(np.float32)
        compare(
            f"{sample.name} {name}, float32",
            transform.transform(single),
            transform.transform(single.astype(float)),
            1e-5,
        )
        compare(f"{sample.name} {name} inverse", transform.inverse_transform(expected), rows)


def check_dtypes_and_layouts():
    """Rows are read in one way to fit, in another for float32 labels, and in a third for all other sinks."""
    # Each dtype meets each layout on rows that are wider than a vector, and on one of the narrow widths.
    samples = {width: Sample(width) for width in [*range(1, 14), 19]}
    narrow_widths = itertools.cycle(range(1, 14))
    for dtype in DTYPES:
        for width in (next(narrow_widths), 19):
            sample = samples[width]
            if dtype.kind == "b":
                X = sample.X[:RAGGED_ROWS] > 3
            else:
                # Signed types get negative values, and unsigned ones some with the top bit of a byte set.
                lowest = 0 if dtype.kind == "u" else -100
                X = (sample.X[:RAGGED_ROWS] * 15 + 40 + lowest).clip(lowest, lowest + 220).astype(dtype)
            plain = X.astype(float)
            mean, covariance = moments(plain)
            components = Components([0.5, 0.5], [mean, plain[0]], [covariance, 2 * covariance])
            model = hp.QDA.from_parameters(components.means, components.covariances)
            whitener = hp.Whitener("zca").fit(plain)
            distances, log_joint = components.scores(plain)
            whitened = (plain[:WHOLE_ROWS] - mean) @ whitener.matrix_.T
            for layout, arrange in LAYOUTS.items():
                name, rows = f"width {width} {dtype.str} {layout}", arrange(X)
                compare(f"{name} covariance", hp.covariance(rows), covariance)
                compare(f"{name} predict", model.predict(rows), log_joint.argmax(axis=1))
                compare(f"{name} mahalanobis", model.mahalanobis(rows), distances)
                compare(f"{name} transform", whitener.transform(rows[:WHOLE_ROWS]), whitened, 1e-5)


def check_wide_fits():
    for width in FITTING_WIDTHS:
        X = RNG.standard_normal((9, width))
        compare(f"width {width} covariance", hp.covariance(X), moments(X)[1])


def check_polynomials():
    x, weights = RNG.uniform(-1, 1, RAGGED_ROWS), RNG.integers(1, 4, RAGGED_ROWS)
    t = np.sin(3 * x) + RNG.normal(0, 0.1, len(x))
    for degree, counts in itertools.product([0, 1, 3, 6], [None, weights]):
        name = f"degree {degree} {'plain' if counts is None else 'weighted'} polynomial"
        model = hp.PolynomialRegression(degree).fit(x, t, counts)
        coefficients = np.polyfit(x, t, degree, w=None if counts is None else np.sqrt(counts))
        compare(f"{name} fit", model.coef_, coefficients[::-1])
        compare(f"{name} predict", model.predict(x), np.polyval(coefficients, x))


def check_mixtures(sample):
    """One round of EM, with components that overlap and one that has few rows."""
    start = Components(*class_moments(sample.X, sample.y, sample.weights))
    log_joint = start.scores(sample.X)[1]
    shares = np.exp(log_joint - log_sum_exp(log_joint)[:, None]) * sample.weights[:, None]
    means, covariances = zip(*(moments(sample.X, own) for own in shares.T), strict=True)
    given = {
        "weights_init": start.weights,
        "means_init": start.means,
        "precisions_init": np.linalg.inv(start.covariances),
    }
    with warnings.catch_warnings(action="ignore"):
        model = hp.GaussianMixture(sample.classes, reg_covar=0, max_iter=1, **given).fit(
            sample.X, None, sample.weights
        )
    compare(f"{sample.name} EM means", model.means_, means)
    compare(f"{sample.name} EM covariances", model.covariances_, covariances)
    compare(
        f"{sample.name} EM likelihood",
        model.lower_bound_,
        np.average(log_sum_exp(log_joint), weights=sample.weights),
    )


def check_mda(sample):
    if sample.X.shape[1] not in (3, 41):
        return
    model = hp.MDA(2, folds=2).fit(sample.X, sample.y % 3)
    check_sinks(f"{sample.name} MDA", model, sample.rows, *Mixtures(model).scores(sample.rows))


def check_gaps(sample):
    """One frequent pattern, which gets a plan of its own, and rare ones."""
    width = sample.X.shape[1]
    if width not in (3, 13):
        return
    priors, means, covariances = class_moments(sample.X, sample.y, np.ones(len(sample.y)))
    rows = np.tile(sample.rows, (4, 1))
    rows[::2, 1] = np.nan
    rows[np.arange(1, 24, 2), RNG.integers(width, size=12)] = np.nan
    pooled = np.tensordot(priors, covariances, 1)[None]
    for model, matrices in [(hp.QDA(pooling=0, shrinkage=0), covariances), (hp.LDA(shrinkage=0), pooled)]:
        distances, log_joint = np.empty((2, len(rows), sample.classes))
        for has in np.unique(~np.isnan(rows), axis=0):
            alike = (np.isnan(rows) != has).all(axis=1)
            marginal = Components(priors, means[:, has], matrices[:, has][:, :, has])
            distances[alike], log_joint[alike] = marginal.scores(rows[alike][:, has])
        model.fit(sample.X, sample.y).set_params(missing="use")
        name = f"{sample.name} {type(model).__name__} with gaps"
        compare(f"{name} predict", model.predict(rows), log_joint.argmax(axis=1))
        compare(f"{name} mahalanobis", model.mahalanobis(rows), distances)
        compare(f"{name} score_samples", model.score_samples(rows), log_sum_exp(log_joint))


def check_smoothing(sample):
    if sample.X.shape[1] != 3:
        return
    model, image = hp.QDA().fit(sample.X, sample.y), sample.X[:210].reshape(3, 70, 3)
    padded = np.pad(model.predict_proba(image), [(1, 1), (1, 1), (0, 0)])
    sums = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)).sum(axis=(3, 4))
    result = model.classify(image, smooth=3)
    compare("smoothed index", result.index, sums.argmax(axis=2))
    compare("smoothed probability", result.probability, sums.max(axis=2) / sums.sum(axis=2))


def check_calibration():
    """The numbers of the calibration are read from the model's file."""
    y = (np.arange(300) % 5).clip(0, 2)
    X = RNG.standard_t(2, (300, 3)) + y[:, None]
    model = hp.QDA().fit(X, y).calibrate(X, y)
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model")
        contents = Path(folder, "model").read_bytes()
    start = 8 + int.from_bytes(contents[:8], "little")
    places = (
        json.loads(contents[8:start])[f"model.{name}"]["data_offsets"] for name in ("tail_start", "offsets")
    )
    tail_start, offsets = (np.frombuffer(contents[start + first : start + end]) for first, end in places)
    scores = model.discriminants(X)
    trails = (scores - scores.min(axis=1, keepdims=True)) / 2
    terms = np.exp(offsets - tail_start * np.log1p(trails / tail_start) / model.temperature_)
    compare("calibrated posteriors", model.predict_proba(X), terms / terms.sum(axis=1, keepdims=True))
    compare("calibrated labels", model.predict(X), terms.argmax(axis=1))


def check_thin_classes():
    X, y, rows = RNG.standard_normal((60, 50)), np.arange(60) % 20, RNG.standard_normal((RAGGED_ROWS, 50))
    model = hp.QDA().fit(X, y)
    check_sinks(
        "thin QDA", model, rows, *Components(model.priors_, model.means_, model.covariances_).scores(rows)
    )


def check_pruning():
    """Sixteen clouds along a line, and enough rows to be pruned. One row in eight lies on a boundary."""
    y = RNG.permutation(4200) % 16
    X = RNG.standard_normal((len(y), 21)) * RNG.uniform(0.7, 1.4, (16, 21))[y]
    X[:, :3] += 6 * np.c_[y, np.sin(y), np.cos(y)]
    qda, mda = hp.QDA().fit(X, y), hp.MDA(4, folds=2).fit(X[:1200], y[:1200] % 4)
    for model, plain in [(qda, Components(qda.priors_, qda.means_, qda.covariances_)), (mda, Mixtures(mda))]:
        rows, name = X.copy(), f"pruned {type(model).__name__}"
        rows[:4160:8] = near_ties(plain, X[:600], 260)
        distances, log_joint = plain.scores(rows)
        labels, result = log_joint.argmax(axis=1), model.classify(rows)
        compare(f"{name} predict", model.predict(rows), labels)
        compare(f"{name} classify index", result.index, labels)
        compare(f"{name} classify distance", result.distance, distances[np.arange(len(rows)), labels])


#: Each of these runs at every width.
CHECKS = [
    check_classifiers,
    check_weighted_fit,
    check_gaussian,
    check_transforms,
    check_mixtures,
    check_mda,
    check_gaps,
    check_smoothing,
]


def main():
    for sample in map(Sample, WIDTHS):
        for check in CHECKS:
            check(sample)
    check_dtypes_and_layouts()
    check_wide_fits()
    check_calibration()
    check_thin_classes()
    check_pruning()
    check_polynomials()
    print(f"{hp.runtime_info()['simd']}: {len(VERDICTS)} comparisons, {VERDICTS.count(False)} different")
    return 0 if all(VERDICTS) else 1


if __name__ == "__main__":
    sys.exit(main())
