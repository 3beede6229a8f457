"""Classify intents from embeddings: fit, calibrate, reject unknown intents and save. Needs only NumPy.

    python embeddings.py [FILE.npz]

The file has the training rows `X` and `y`, the test rows `X_test` and `y_test`, and `X_unknown`, whose rows
have no known intent. Without a file, the embeddings are simulated.
"""

import sys
import tempfile
from pathlib import Path

import hajipata_rs as hp
import numpy as np


def simulated():
    """Vectors of unit length with heavy tails. The intents come in pairs that are easy to confuse."""
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((40, 384)).repeat(2, axis=0) + 0.12 * rng.standard_normal((80, 384))

    def embed(intents):
        vectors = centres[intents] + 0.7 * rng.standard_t(8, (len(intents), 384))
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)

    y, unknown = np.arange(60).repeat(30), np.arange(60, 80).repeat(30)
    return {"X": embed(y), "y": y, "X_test": embed(y), "y_test": y, "X_unknown": embed(unknown)}


data = np.load(sys.argv[1]) if len(sys.argv) > 1 else simulated()
X, y, X_test = data["X"], data["y"], data["X_test"]

model = hp.LDA().fit(X, y)
print(f"accuracy: {model.score(X_test, data['y_test']):.0%}")

# Once calibrated, the model is about as sure as it is right.
before = model.classify(X_test).probability.mean()
after = model.calibrate(X, y).classify(X_test).probability.mean()
print(f"mean probability: {before:.0%} before calibrating, {after:.0%} after")

# Embeddings are not Gaussian, so the threshold comes from held-out distances and not from χ².
threshold = model.distance_threshold(X, y, rate=0.05)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "intents.safetensors"
    model.save(path, moments=False)
    print(f"file: {path.stat().st_size / 1e6:.1f} MB")
    served = hp.load(path)

for name, rows in ("known", X_test), ("unknown", data["X_unknown"]):
    result = served.classify(rows, max_distance=threshold)
    print(f"{name} intents rejected: {np.mean(result.index == hp.REJECTED):.0%}")
