"""`classify` with `smooth`, against SciPy."""

import hajipata_rs as hp
import numpy as np
import pytest
from scipy import ndimage
from support import blobs, close, same


def scene(height=40, width=70):
    X, y = blobs(height * width // 4, 5, 4, gap=1)
    image = X.reshape(height, width, 5).copy()
    image[np.random.default_rng(0).random((height, width)) < 0.1, 0] = np.nan
    image[5:15, :9] = np.nan
    return X, y, image


def averaged(model, image, size):
    """The averaged posteriors, and which pixels have data."""
    has_data = ~(np.isnan(image).all(2) if model.missing == "use" else np.isnan(image).any(2))
    own = model.predict_proba(image[has_data])
    posteriors = np.zeros((*has_data.shape, own.shape[1]))
    posteriors[has_data] = own
    sums = ndimage.uniform_filter(posteriors, (size, size, 1), mode="constant")[has_data]
    return sums / sums.sum(1, keepdims=True), has_data


@pytest.mark.parametrize("size", [1, 3, 7, 301])
@pytest.mark.parametrize("missing", ["raise", "use"])
@pytest.mark.parametrize("make", [hp.QDA, hp.LDA, lambda **setting: hp.MDA(2, **setting)])
def test_smoothing_matches_scipy(make, missing, size, simd):
    X, y, image = scene()
    model = make(missing=missing).fit(X, y).calibrate(X, y)
    expected, has_data = averaged(model, image, size)
    result = model.classify(image, smooth=size, posteriors=True)
    same(result.index[has_data], expected.argmax(1).astype(np.int16))
    close(result.posteriors[has_data], expected, 1e-6)
    close(result.probability[has_data], expected.max(1), 1e-6)
    own = model.mahalanobis(image[has_data])[np.arange(len(expected)), expected.argmax(1)]
    close(result.distance[has_data], own, 1e-6)
    assert (result.index[~has_data] == hp.NO_DATA).all()
    assert np.isnan(result.posteriors[~has_data]).all() and np.isnan(result.distance[~has_data]).all()


def test_costs_and_thresholds_apply_to_the_averages():
    X, y, image = scene()
    costs = 1 - np.eye(4)
    costs[1] *= 1.5
    model = hp.QDA(costs=costs).fit(X, y)
    expected, has_data = averaged(model, image, 3)
    answers = (expected @ costs).argmin(1)
    is_rejected = expected[np.arange(len(answers)), answers] < 0.3
    assert 0 < is_rejected.mean() < 1
    result = model.classify(np.moveaxis(image, 2, 0), axis=0, smooth=3, min_probability=0.3, posteriors=True)
    assert (result.index[has_data] == np.where(is_rejected, hp.REJECTED, answers)).all()
    close(result.posteriors[:, has_data].T, expected, 1e-6)


def test_the_cut_changes_no_bit(threads):
    X, _, image = scene(200, 500)
    model = hp.GaussianMixture(4).fit(X[:2000])
    threads(1)
    whole = model.classify(image, smooth=5)
    threads(7)
    same(model.classify(image, smooth=5).probability, whole.probability)
    same(model.classify(image[11:90, 31:], smooth=5).probability[2:-2, 2:], whole.probability[13:88, 33:])


def test_bad_windows_and_shapes():
    X, y, image = scene()
    model = hp.QDA().fit(X, y)
    for rows, size, cause in (
        (image, 4, "odd"),
        (image, 0, "at least 1"),
        (X, 3, "two dim"),
        (image[None], 3, "two dim"),
    ):
        with pytest.raises(ValueError, match=cause):
            model.classify(rows, smooth=size)
    with pytest.raises(ValueError, match="NaN"):
        model.classify(image, smooth=3, missing="raise")
    assert model.classify(image[:0], smooth=3).index.shape == (0, 70)
