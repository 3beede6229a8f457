"""Classify a real data set, then millions of generated rows, beside plain NumPy.

The real data come with scikit-learn: the Wisconsin breast cancer table of Wolberg, Street and Mangasarian.
"""

import time

import hajipata_rs as hp
import numpy as np
from sklearn.datasets import load_breast_cancer


def numpy_qda(X, y, rows):
    parts = [X[y == label] for label in range(y.max() + 1)]
    means = [part.mean(axis=0) for part in parts]
    inverses = [np.linalg.inv(np.linalg.cholesky(np.cov(part.T, ddof=0))) for part in parts]
    peaks = [
        np.log(len(part)) + np.log(inverse.diagonal()).sum()
        for part, inverse in zip(parts, inverses, strict=True)
    ]
    labels = []
    for block in np.array_split(rows, 1 + len(rows) // 4096):  # Blocks keep the temporaries in cache.
        whitened = ((block - mean) @ inverse.T for mean, inverse in zip(means, inverses, strict=True))
        labels.append(
            np.argmax(
                [peak - np.einsum("ij,ij->i", u, u) / 2 for peak, u in zip(peaks, whitened, strict=True)],
                axis=0,
            )
        )
    return np.concatenate(labels)


def compare(title, X, y, rows, truth):
    print(f"\n{title}: fit on {len(X):,} rows, then classify {len(rows):,} of {X.shape[1]} features")
    textbook = hp.QDA(pooling=0, shrinkage=0)  # By default a small class is regularised, unlike in NumPy's.
    contestants = {
        "hajipata_rs": lambda: textbook.fit(X, y).predict(rows),
        "NumPy": lambda: numpy_qda(X, y, rows),
    }
    answers = []
    for name, call in contestants.items():
        times = []
        for _ in range(3):
            start = time.perf_counter()
            labels = call()
            times.append(time.perf_counter() - start)
        print(f"  {name:12} accuracy {np.mean(labels == truth):.4f} in {min(times) * 1e3:8.2f} ms")
        answers.append(labels)
    print(f"  {np.count_nonzero(np.equal(*answers)):,} of {len(rows):,} labels are equal")


print(hp.runtime_info())
X, y = load_breast_cancer(return_X_y=True)
compare("Breast cancer (Wisconsin)", X[::2], y[::2], X[1::2], y[1::2])

rng = np.random.default_rng(0)
y = rng.integers(8, size=5_000_000)
X = rng.standard_normal((len(y), 8)) * rng.uniform(0.5, 1.5, (8, 8))[y] + rng.standard_normal((8, 8))[y]
compare("Generated", X[:1_000_000], y[:1_000_000], X[1_000_000:], y[1_000_000:])
