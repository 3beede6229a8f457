"""Images in Python: classifying, smoothing and transforming them, as arrays and through xarray."""

import hajipata_rs as hp
import numpy as np
import peers
import pytest
import xarray as xr
from jobs import generate
from scipy.ndimage import uniform_filter
from support import indian_pines


def generated(height, width):
    """Seven bands of uint16 in eight classes, bands first, with a margin that has no data."""
    X, y = generate(max(height * width, 10_000), 7, 8)
    X = (X * 500).astype(np.uint16)
    scene = np.ascontiguousarray(X[: height * width].T).reshape(7, height, width)
    scene[:, :, : width // 30] = 0
    return X, y, scene


def real():
    """Indian Pines, with each ten bands averaged so that the peer can fit its larger classes."""
    cube, truth = indian_pines()
    cube = cube.reshape(145, 145, 20, 10).mean(axis=3).astype(np.uint16)
    is_used = (truth > 0) & (np.bincount(truth.ravel())[truth] > 100)
    return cube[is_used], np.unique(truth[is_used], return_inverse=True)[1], np.moveaxis(cube, 2, 0).copy()


SCENES = {"small": lambda: generated(60, 60), "pines": real, "large": lambda: generated(1000, 3000)}


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
def bench_classify_scene(race, kind):
    X, y, scene = SCENES["large"]()
    model = kind().fit(X, y)
    race(
        lambda: model.classify(scene, axis=0, nodata=0),
        {"our predict": lambda: model.predict(scene, axis=0)},
        1 / 1.7,
    )


@pytest.mark.parametrize("name", SCENES)
def bench_smooth(race, name):
    X, y, scene = SCENES[name]()
    model, peer = hp.QDA().fit(X, y), peers.NumpyQDA().fit(X, y)

    def by_hand():
        posteriors = peer.predict_proba(scene.reshape(len(scene), -1).T).reshape(*scene.shape[1:], -1)
        return uniform_filter(posteriors.astype(np.float32), (5, 5, 1)).argmax(axis=2)

    race(lambda: model.classify(scene, axis=0, nodata=0, smooth=5), {"numpy and scipy": by_hand}, 2)


@pytest.mark.parametrize("chunks", [None, 500])
@pytest.mark.parametrize("call", ["classify", "smooth", "transform"])
def bench_xarray(race, call, chunks):
    """A chunked array also pays for Dask, and for joining the results."""
    X, y, scene = SCENES["large"]()
    model, whitener = hp.QDA().fit(X, y), hp.Whitener(n_components=3).fit(X)
    run = {
        "classify": lambda image, axis: model.classify(image, axis=axis).index,
        "smooth": lambda image, axis: model.classify(image, axis=axis, smooth=5).index,
        "transform": lambda image, axis: whitener.transform(image, axis=axis),
    }[call]
    labelled = xr.DataArray(scene, dims=["band", "y", "x"])
    labelled = labelled.chunk(y=chunks, x=2 * chunks) if chunks else labelled
    race(lambda: run(labelled, "band").values, {"our array": lambda: run(scene, 0)}, 0.5 if chunks else 0.8)
