"""The real data sets, as training rows, their labels as numbers, and test rows drawn at random."""

import functools

import numpy as np
from support import indian_pines, real_data, shared_file


@functools.cache
def split(name):
    """Training rows, their labels, and test rows."""
    if name == "intents":
        file = np.load(shared_file("embeddings/clinc150.npz"))
        X, y, test = file["X"], file["y"], file["X_test"]
    elif name == "pines":
        cube, truth = indian_pines()
        X, y, test = cube[truth > 0][::2], truth[truth > 0][::2], cube[truth > 0][1::2]
    else:
        X, y, is_training = real_data("satellite")
        X, y, test = X[is_training], y[is_training], X[~is_training]
    return X, np.unique(y, return_inverse=True)[1], test


def drawn(rows, count):
    """Shuffled, so that no row gains from its neighbours."""
    return rows[np.random.default_rng(0).integers(len(rows), size=count)]
