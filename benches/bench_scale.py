"""Scenes, streams, model selection, growth, and the process."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import hajipata_rs as hp
import numpy as np
import pytest
from jobs import generate
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from support import extra_megabytes, real_data


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
def bench_scene(race, kind):
    X, y = generate(1_000_000, 7, 8)
    pixels = np.tile((X * 500).astype(np.uint16), (20, 1))
    scene = np.ascontiguousarray(pixels.T).reshape(7, 4000, 5000)
    model = kind().fit(scene, np.tile(y + 1, 20).reshape(4000, 5000), axis=0)
    race(lambda: model.classify(scene, axis=0), {"our predict_proba": lambda: model.predict_proba(pixels)})


STREAM = """
X = np.random.default_rng(0).standard_normal((100_000, 2048), np.float32)
y = np.random.default_rng(0).integers(1000, size=len(X))
def stream():
    model = hp.LDA()
    for start in range(0, len(X), 256):
        model.partial_fit(X[start : start + 256], y[start : start + 256])
    return model.predict(X[:99])
"""


def bench_streaming(race, note):
    exec(STREAM, names := {"np": np, "hp": hp})
    race(
        names["stream"],
        {"our fit": lambda: hp.LDA().fit(names["X"], names["y"]).predict(names["X"][:99])},
        target=0.5,
    )
    note(f"{extra_megabytes(STREAM, 'stream()'):.0f} MB extra (target 500)")


def bench_rda(race):
    X, y, is_training = real_data("satellite")
    search = GridSearchCV(QuadraticDiscriminantAnalysis(), {"reg_param": np.linspace(0, 1, 72)})
    X, y = X[is_training], y[is_training]
    race(lambda: hp.RDA().fit(X, y), {"GridSearchCV": lambda: search.fit(X, y)}, target=20)


@pytest.mark.parametrize("method", ["fit", "classify"])
@pytest.mark.parametrize(("n", "k"), [(10_000_000, 20), (1_000_000, 200)])
def bench_growth(race, n, k, method):
    def call(n, k):
        X, y = generate(1_000_000, 32, k)
        X, y = np.tile(X.astype(np.float32), (n // len(X), 1)), np.tile(y, n // len(X))
        model = hp.QDA().fit(X, y)
        return (lambda: model.fit(X, y)) if method == "fit" else (lambda: model.classify(X))

    race(call(n, k), {"a tenth of the job": call(1_000_000, 20)}, target=1 / 12)


def bench_memory(note):
    for n in (1_000_000, 10_000_000):
        setup = f"X = np.random.default_rng(0).standard_normal(({n}, 32), 'f4'); y = np.arange({n}) % 20"
        extra = extra_megabytes(setup, "hp.QDA().fit(X, y).classify(X)") - n * 1e-5
        note(f"{n} rows: {extra:.1f} MB beyond the result")


@pytest.mark.parametrize(
    "name", ["predict", "covariance", "symmetric_eigen", "Whitener.fit", "GaussianMixture.fit"]
)
def bench_ctrl_c(note, name):
    model, wide = (
        hp.QDA().fit(*generate(50_000, 200, 16)),
        np.random.default_rng(0).standard_normal((4000, 4000)),
    )
    wide += wide.T
    calls = {
        "predict": lambda: model.predict(np.broadcast_to(0.0, (10**7, 200))),
        "covariance": lambda: hp.covariance(np.broadcast_to(wide[0], (10**7, 4000))),
        "symmetric_eigen": lambda: hp.symmetric_eigen(wide),
        "Whitener.fit": lambda: hp.Whitener().fit(wide),
        "GaussianMixture.fit": lambda: hp.GaussianMixture(16, tol=0).fit(
            np.tile(wide.reshape(-1, 8), (5, 1))
        ),
    }
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
    start = time.perf_counter()
    threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        calls[name]()
    note(f"{(time.perf_counter() - start - 1.5) * 1e3:10.0f} ms to stop (target 500)")
    while time.process_time() + 0.02 < (time.sleep(0.2) or time.process_time()):
        pass  # An abandoned factorisation would slow the next benchmark.


def bench_import(note):
    """Bytecode is cached, as it is after `pip install`."""
    code = "import numpy, time; t = time.perf_counter(); import hajipata_rs; print(time.perf_counter() - t)"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        runs = [subprocess.check_output([sys.executable, "-c", code], env=environment) for _ in range(8)]
    note(f"{min(map(float, runs)) * 1e3:10.1f} ms after NumPy (target 30)")
