"""The command on large files, which each benchmark makes and removes."""

import subprocess
import sys
import tempfile
import time

import hajipata_rs as hp
import numpy as np
import polars as pl
import pytest
import rasterio
from jobs import generate

#: Runs its arguments, and prints their peak resident size. A child of the benchmark would inherit its peak.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""
SCRIPT = """
import pickle, sys
import numpy as np, pandas as pd
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

step, ending = sys.argv[1:]
table = getattr(pd, f"read_{ending}")(f"rows.{ending}")
X = table.drop(columns="label").to_numpy()
if step == "fit":
    pickle.dump(QuadraticDiscriminantAnalysis().fit(X, table["label"]), open("peer.pickle", "wb"))
else:
    model = pickle.load(open("peer.pickle", "rb"))
    scores = model.decision_function(X)
    best, top = scores.argmax(axis=1), scores.max(axis=1)
    peaks = np.log(model.priors_) - np.log(model.scalings_).sum(axis=1) / 2
    probability = (1 / np.exp(scores - top[:, None]).sum(axis=1)).astype("f4")
    distance = np.sqrt(2 * (peaks[best] - top)).astype("f4")
    answers = {"label": model.classes_[best], "probability": probability, "distance": distance}
    getattr(pd.DataFrame(answers).assign(status="ok"), f"to_{ending}")(f"peer.{ending}", index=False)
"""
COPY = """
import numpy as np, rasterio
labels = np.load("labels.npy", mmap_mode="r")
{setup}
with rasterio.Env(GDAL_CACHEMAX=128 << 20), rasterio.open("scene.tif") as scene:
    with rasterio.open("map.tif") as like, rasterio.open("copy.tif", "w", zlevel=1, **like.profile) as target:
        for top in range(0, scene.height, 256):
            window = rasterio.windows.Window(0, top, scene.width, min(256, scene.height - top))
            pixels = scene.read(window=window)
            {scoring}
            target.write(labels[top : top + 256], 1, window=window)
"""


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    with tempfile.TemporaryDirectory() as path:
        monkeypatch.chdir(path)
        yield


def python(*arguments):
    """Returns the peak memory in megabytes."""
    return float(subprocess.check_output([sys.executable, "-c", MEASURE, sys.executable, *arguments]))


def fit_and_predict(ending):
    lines = f"fit rows.{ending} --label label -o model", f"predict model rows.{ending} -o out.{ending}"
    return max(python("-m", "hajipata_rs", *line.split()) for line in lines)


def write_rows(ending, copies):
    """One copy is 1 GB of CSV."""
    X, y = generate(6_700_000, 8, 8)
    getattr(pl.concat([pl.DataFrame(X).with_columns(label=y).lazy()] * copies), f"sink_{ending}")(
        f"rows.{ending}"
    )


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def bench_table(race, note, ending):
    write_rows(ending, 1)
    peaks = []
    race(
        lambda: peaks.append(fit_and_predict(ending)),
        {"pandas and sklearn": lambda: [python("-c", SCRIPT, step, ending) for step in ("fit", "predict")]},
        target=3,
    )
    write_rows(ending, 4)
    note(f"{max(peaks):.0f} MB; four times the rows: {fit_and_predict(ending):.0f} MB (target 1000)")


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def bench_wide_table(note, ending):
    X, y = np.random.default_rng(0).standard_normal((60, 20_000)), np.arange(60) % 3
    getattr(pl.DataFrame(X).with_columns(label=y), f"write_{ending}")(f"rows.{ending}")
    for line in (
        f"fit rows.{ending} --label label --model naive-bayes -o model",
        f"predict model rows.{ending} -o out.csv",
    ):
        start = time.perf_counter()
        python("-m", "hajipata_rs", *line.split())
        note(f"{line.split()[0]}: {time.perf_counter() - start:.1f} s (target 5)")


@pytest.mark.parametrize("layout", [{"tiled": True}, {}], ids=["tiles", "strips"])
@pytest.mark.parametrize("kind", ["QDA", "MDA"])
def bench_geotiff(race, note, layout, kind):
    """Scoring takes much of the time for MDA, so there the peer scores too."""
    X, y = generate(10_000_000, 7, 8)
    band, grid = (
        (X.T * 500).astype(np.uint16).reshape(7, 1000, 10_000),
        {"crs": "EPSG:32654", "transform": rasterio.Affine.scale(30, -30)},
    )
    model = hp.QDA() if kind == "QDA" else hp.MDA(16)
    model.fit(band, (y + 1).astype(np.uint8).reshape(1000, -1), axis=0)
    model.save("model")
    np.save("labels.npy", np.tile(model.classify(band, axis=0).labels(0), (10, 1)))
    with rasterio.open(
        "scene.tif", "w", "GTiff", 10_000, 10_000, 7, dtype="uint16", nodata=0, **grid, **layout
    ) as scene:
        for top in range(0, 10_000, 1000):
            scene.write(band, window=rasterio.windows.Window(0, top, 10_000, 1000))
    peaks, peer, script = [], "read and write", COPY.format(setup="", scoring="")
    if kind == "MDA":
        setup = "import hajipata_rs as hp; model = hp.load('model')"
        peer, script = "read, predict and write", COPY.format(setup=setup, scoring="model.predict(pixels, 0)")
    race(
        lambda: peaks.append(python("-m", "hajipata_rs", "predict", "model", "scene.tif", "-o", "map.tif")),
        {peer: lambda: python("-c", script)},
        target=0.5 if kind == "QDA" else 1 / 1.5,
    )
    with rasterio.open("map.tif") as result:
        assert (result.read(1) == np.load("labels.npy")).all()
        assert (result.crs, result.transform) == tuple(grid.values())
    note(f"{max(peaks):.0f} MB (target 1000)")
