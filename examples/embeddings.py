"""Classify embeddings, and flag those of no known class. Needs only NumPy.

The embeddings are simulated as real ones are: unit length, heavy tails, and a few nearly dead dimensions.
"""

import hajipata_rs as hp
import numpy as np

rng = np.random.default_rng(0)
topics, spreads = rng.standard_normal((30, 384)), np.where(np.arange(384) < 380, 1, 1e-9)


def embed(topic):
    vectors = (topics[topic] + 0.6 * rng.standard_t(8, (len(topic), 384))) * spreads
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


y, y_known, y_unknown = (
    rng.integers(20, size=4000),
    rng.integers(20, size=2000),
    rng.integers(20, 30, size=2000),
)
X = embed(y)

# The dimensions share a unit, so shrinking towards the identity keeps the dead ones from counting.
model = hp.LDA(shrinkage="auto", shrinkage_target="identity").fit(X, y)
# The data are not Gaussian, so the threshold comes from held-out distances and not from χ².
threshold = model.distance_threshold(X, y, rate=0.02)

known, unknown = (model.classify(embed(topic), max_distance=threshold) for topic in (y_known, y_unknown))
print(f"accuracy on known topics: {hp.evaluate(y_known, known).accuracy:.0%}")
print(f"known topics flagged: {np.mean(known.index == hp.REJECTED):.0%}")
print(f"unknown topics flagged: {np.mean(unknown.index == hp.REJECTED):.0%}")
