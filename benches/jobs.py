"""Generated data, and the main jobs on any data, each with its peers and the least work that it needs."""

import functools

import hajipata_rs as hp
import numpy as np
import peers

#: Rows, features and classes.
WORKLOADS = {
    "pixels": (2_000_000, 8, 8),
    "sensors": (500_000, 32, 12),
    "spectra": (50_000, 200, 16),
    "embeddings": (50_000, 384, 100),
}


@functools.lru_cache(1)
def generate(n, d, k):
    """Shuffled classes that overlap, each with its own covariance."""
    rng = np.random.default_rng([n, d, k])
    y, X = rng.permutation(n) % k, rng.standard_normal((n, d))
    for rows in np.array_split(np.argsort(y, kind="stable"), np.bincount(y).cumsum()[:-1]):
        mixed = min(d, 32)
        X[rows, :mixed] += X[rows] @ rng.normal(0, 0.3 / d**0.5, (d, mixed))
        X[rows] += rng.normal(20, 3 / d**0.5, d)
    return X, y


def converted(X, dtype, order="C"):
    """Integers are scaled up first, so that they keep the spread."""
    dtype = np.dtype(dtype)
    scale = 1 if dtype.kind == "f" else 5 if dtype.itemsize == 1 else 500
    return (X * scale).astype(dtype, order)


def job(name, X, y, rows=None):
    """Our call, the peers' calls, and (multiply-adds, bytes). Scoring jobs score `rows`, or all of X."""
    kind, _, method = name.partition(".")
    scored = X if rows is None else X[:rows]
    (n, d), k = scored.shape, len(np.unique(y))
    triangle, real = d * (d + 1) / 2, 4 if X.dtype == np.float32 else 8
    if name == "covariance":
        return (
            lambda: hp.covariance(scored),
            {"numpy": lambda: np.cov(scored, rowvar=False)},
            (n * triangle, scored.nbytes),
        )
    if name == "logpdf":
        gaussian = hp.Gaussian.fit(X)
        return (
            lambda: gaussian.logpdf(scored),
            peers.densities(scored, X),
            (n * (triangle + d), scored.nbytes + n * real),
        )
    if name == "whiten":
        whitener = hp.Whitener().fit(X)
        mean, weights = (part.astype(f"f{real}", "C") for part in (whitener.mean_, whitener.matrix_.T))
        theirs = {
            "numpy": lambda: peers.in_blocks(lambda block: (block - mean) @ weights, scored, d),
            "numpy whole": lambda: (scored - mean) @ weights,
        }
        return (
            lambda: whitener.transform(scored),
            theirs,
            (n * d * d * real / 8, scored.nbytes + n * d * real),
        )
    makers = {"ours": getattr(hp, kind), **peers.classifiers(kind, method, d)}
    # scikit-learn's QDA is never the faster peer on large data, and would take most of the suite's time.
    if kind == "QDA" and X.size * k > 2e7 and rows is None:
        del makers["sklearn"]
    if method == "fit":
        calls = {peer: lambda make=make: make().fit(X, y) for peer, make in makers.items()}
        work = n * triangle + (k if kind == "QDA" else 1) * d**3 / 3, X.nbytes + y.nbytes
    else:
        calls = {
            peer: functools.partial(getattr(make().fit(X, y), method), scored)
            for peer, make in makers.items()
        }
        multiply_adds = n * k * (triangle + d if kind == "QDA" else d)
        work = (
            (multiply_adds / 2, scored.nbytes + n * y.itemsize)
            if method == "predict"
            else (multiply_adds, scored.nbytes + n * k * real)
        )
    return calls.pop("ours"), calls, work


def race_job(race, name, X, y, rows=None, **targets):
    ours, theirs, work = job(name, X, y, rows)
    race(ours, theirs, work=work, **targets)
