"""Data and checks that several test modules and the benchmarks share."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import hajipata_rs as hp
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"
STREAMING = [hp.QDA, hp.LDA, hp.NaiveBayes, hp.NearestMean]
CLASSIFIERS = [*STREAMING, hp.RDA]
TRANSFORMS = [hp.Standardizer, hp.Decorrelator, hp.Whitener]
SCORE_METHODS = [
    "predict_proba",
    "predict_log_proba",
    "discriminants",
    "decision_function",
    "mahalanobis",
    "score_samples",
]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses /proc, fork or signals")


def blobs(rows=200, d=4, k=3, gap=6.0, seed=0):
    """`rows` of each class, shuffled, each class with a covariance of its own."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows * k) % k)
    X = rng.standard_normal((rows * k, d))
    for c in range(k):
        mix = np.eye(d) + rng.standard_normal((d, d)) / (3 * np.sqrt(d))
        direction = rng.standard_normal(d)
        X[y == c] = X[y == c] @ mix + gap * (direction / np.linalg.norm(direction) + c / np.sqrt(d))
    return X, y


def close(actual, expected, tolerance=1e-9):
    """Equal within `tolerance`, relative to each value or to 1."""
    assert np.shape(actual) == np.shape(expected)
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def shared_file(name):
    if not (SHARED / name).exists():
        pytest.skip("the reference data are not beside this checkout")
    return SHARED / name


def real_data(name):
    """Features, labels, and which rows are for training (None if the set has no split)."""
    if name == "digits":
        from sklearn.datasets import load_digits

        return *load_digits(return_X_y=True), None
    import pandas as pd

    table = pd.read_csv(shared_file(f"classification/{name}.csv{'.gz' * (name == 'satellite')}"))
    is_training = (table.pop("split") == "train").to_numpy() if "split" in table else None
    y = np.array(table.pop("label").tolist())
    return table.to_numpy(float), y, is_training


def run_python(code, timeout=300, **options):
    """The output of `code` in a fresh process, with `np` and `hp` imported."""
    program = "import numpy as np\nimport hajipata_rs as hp\n" + textwrap.dedent(code)
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=timeout, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


_MEASURE = """
def status(key):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(key))
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
{call}
print((status("VmHWM") - before) * 1024 / 1e6)
"""


def extra_megabytes(setup, call):
    """The rise in a fresh process's peak resident size during `call`, the peak being reset after `setup`."""
    return float(run_python(textwrap.dedent(setup) + _MEASURE.format(call=textwrap.dedent(call))).split()[-1])


def bisect(model, X, steps=64):
    """Pairs of rows as near to a boundary, and on either side of it, as their dtype allows."""
    low, high = X[: len(X) // 2], X[len(X) // 2 :][: len(X) // 2]
    side = float64_labels(model, low)
    differs = side != float64_labels(model, high)
    low, high, side = low[differs], high[differs], side[differs]
    for _ in range(steps):
        middle = (low + (high.astype(float) - low) / 2).astype(X.dtype)
        stays = (float64_labels(model, middle) == side)[:, None]
        low, high = np.where(stays, middle, low), np.where(stays, high, middle)
    return np.concatenate([low, high])


def float64_labels(model, X):
    """`classify` never screens, and does not prune if it is to keep all the posteriors."""
    return model.classes_[model.classify(X.astype(float), posteriors=True).index]


def description_in(path):
    return json.loads(hp._core.Archive.decode(Path(path).read_bytes())[1])["object"]


def change_description(path, **entries):
    """The model file keeps a right checksum."""
    archive, _ = hp._core.Archive.decode(Path(path).read_bytes())
    Path(path).write_bytes(archive.encode(json.dumps(description_in(path) | entries)))
