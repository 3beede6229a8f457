"""Twenty shapes that nothing was tuned on. `BENCH_SEED` draws others."""

import os

import numpy as np
import pytest
from jobs import converted, generate, race_job


def draw(rng, index):
    d, k = (round(np.exp(rng.uniform(np.log(2), np.log(high)))) for high in (400, 60))
    n = max(3 * d * k, round(min(rng.uniform(2e6, 1.2e7) / d, 8e9 / (k * d * d), 2e7 / k)))
    return n, d, k, "CF"[index % 2], ["float64", "int16", "float32", "int32"][index // 2 % 4]


RNG = np.random.default_rng(int(os.environ.get("BENCH_SEED", 2718)))
SHAPES = [draw(RNG, index) for index in range(20)]


@pytest.mark.parametrize("name", ["QDA.fit", "QDA.predict", "LDA.fit", "LDA.predict", "logpdf"])
@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "-".join(map(str, shape)))
def bench_shape(race, shape, name):
    (X, y), order, dtype = generate(*shape[:3]), *shape[3:]
    words = np.array([f"kind {number}" for number in range(shape[2])])
    race_job(race, name, converted(X, dtype, order), words[y], target=2, enough_share=0.7)
