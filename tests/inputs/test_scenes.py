"""Images, missing values and `classify`."""

import hajipata_rs as hp
import numpy as np
import pytest
from scipy import stats
from support import CLASSIFIERS, STREAMING, TRANSFORMS, blobs, close, same


def scene(dtype=np.uint16):
    X, y = blobs(400, 7, gap=2)
    return (X * 50 + 2000).astype(dtype).reshape(30, 40, 7), (y + 1).reshape(30, 40).astype(np.uint8)


@pytest.mark.parametrize("kind", STREAMING)
def test_classify_agrees_with_the_other_methods(kind, simd):
    X, y = blobs(1001, 7, 5, gap=1)
    model = kind().fit(X, y)
    result = model.classify(X)
    same(result.index, model.predict(X).astype(np.int16))
    same(result.probability, model.predict_proba(X).max(1).astype(np.float32))
    close(result.distance, model.mahalanobis(X)[np.arange(len(X)), result.index], 1e-6)


@pytest.mark.parametrize("kind", CLASSIFIERS)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_cubes_windows_and_memory_maps(kind, axis, tmp_path):
    cube, labels = scene()
    np.save(tmp_path / "cube.npy", np.ascontiguousarray(np.moveaxis(cube, 2, axis)))
    window = np.moveaxis(
        np.moveaxis(np.load(tmp_path / "cube.npy", mmap_mode="r"), axis, 2)[3:, 5:-2], 2, axis
    )
    rows, labels = cube[3:, 5:-2].reshape(-1, 7), labels[3:, 5:-2]
    weights = labels % 2 + 1.0
    model, expected = (
        kind().fit(window, labels, weights, axis=axis),
        kind().fit(rows, labels.ravel(), weights.ravel()),
    )
    close(model.predict_proba(rows), expected.predict_proba(rows), 1e-12)
    same(model.classify(window, axis=axis).labels(0), expected.predict(rows).reshape(labels.shape))


def gaps():
    for dtype, nodata in [
        (np.uint16, 0),
        (np.int16, -9999),
        (np.float32, -3.4e38),
        (">f4", -np.inf),
        (np.int64, 2**62 + 1),
        (float, np.nan),
    ]:
        cube, labels = scene(dtype)
        cube[2::5, ::3, 4] = nodata
        yield cube, labels, {"nodata": nodata}
    yield cube, labels, {"missing": "skip"}
    yield np.ma.array(np.nan_to_num(cube, nan=np.inf), mask=np.isnan(cube)), labels, {"missing": "skip"}


@pytest.mark.parametrize(("cube", "labels", "options"), list(gaps()))
@pytest.mark.parametrize("axis", [0, 2])
def test_missing_pixels(cube, labels, options, axis, simd):
    is_missing = np.zeros(labels.shape, bool)
    is_missing[2::5, ::3] = True
    rows, options = np.asarray(cube)[~is_missing], options | {"axis": axis}
    cube = np.moveaxis(cube, 2, axis).copy()
    model = hp.QDA().fit(cube, labels, **options)
    close(model.covariances_, hp.QDA().fit(rows, labels[~is_missing]).covariances_)
    close(hp.LDA().partial_fit(cube, labels, **options).means_, model.means_)
    close(hp.ClassMoments().update(cube, labels, **options).means, model.means_)
    close(hp.Moments().update(cube, **options).mean, hp.mean(rows))
    close(hp.Gaussian.fit(cube, **options).mean, hp.mean(rows))
    for kind in TRANSFORMS:
        close(kind().fit(cube, **options).partial_fit(cube, **options).mean_, hp.mean(rows))
    result = model.classify(cube, **options)
    same(result.index == hp.NO_DATA, is_missing)
    same(np.isnan(result.probability) & np.isnan(result.distance), is_missing)
    same(result.labels(0)[~is_missing], model.predict(rows))
    for call in (
        lambda **given: hp.QDA().fit(cube, labels, **given),
        lambda **given: model.classify(cube, **given),
    ):
        with pytest.raises(ValueError, match="row 80, column 4"):
            call(**options | {"missing": "raise"})


def test_nodata_is_compared_in_the_type_of_the_data():
    model = hp.LDA.from_parameters([[0], [9]], [[1]])
    for values, nodata, expected in [
        (np.uint8([241, 0]), -9999, 0),
        (np.int64([2**62, 2**62 + 1]), 2**62 + 1, 1),
        (np.int8([1, 2]), 1.5, 0),
    ]:
        assert (model.classify(values[:, None], nodata=nodata).index == hp.NO_DATA).sum() == expected


def test_infinity_is_an_error_even_beside_a_missing_value():
    X, y = blobs()
    model = hp.QDA().fit(X, y)
    X[5, 1], X[5, 3] = np.nan, np.inf
    for call in (lambda: model.classify(X), lambda: hp.QDA().fit(X, y, missing="skip")):
        with pytest.raises(ValueError, match="infinity at row 5, column 3"):
            call()


def test_masked_values_are_never_read_as_numbers():
    X, y = blobs()
    masked = np.ma.array(X)
    masked[9, 2] = np.ma.masked
    model = hp.QDA().fit(X, y)
    for call in (
        model.predict,
        model.predict_proba,
        hp.covariance,
        hp.Whitener().fit(X).transform,
        hp.Gaussian.fit(X).log_likelihood,
    ):
        for rows in (masked, list(masked)):
            with pytest.raises(ValueError, match=r"masked.*row 9, column 2"):
                call(rows)


def test_unlabelled_pixels_are_not_read():
    cube, labels = scene(float)
    labels[::2] = 0
    with pytest.raises(ValueError, match=r"unlabeled=0.*unlabeled=None"):
        hp.QDA().fit(cube, labels)
    assert hp.QDA().fit(cube, labels, unlabeled=None).classes_.tolist() == [0, 1, 2, 3]
    cube[::2] = np.inf
    for raster, unlabeled in [
        (labels, 0),
        (np.where(labels, labels, np.nan), np.nan),
        (np.ma.masked_equal(labels, 0), 9),
    ]:
        assert hp.QDA().fit(cube, raster, unlabeled=unlabeled).counts_.sum() == 600


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4", "U3", "S3", "O", "M8[D]"])
@pytest.mark.parametrize("options", [{}, {"unlabeled": None}, {"unlabeled": -1}, {"unlabeled": np.nan}])
def test_masked_labels_are_unlabelled(dtype, options):
    X, y = blobs(gap=1)
    labels, mask = np.array([1, 7, 255]).astype(dtype)[y], np.arange(600) % 3 == 1
    masked = np.ma.array(labels, mask=mask)
    for kind in (hp.QDA, hp.RDA):
        model, expected = kind().fit(X, masked, **options), kind().fit(X[~mask], labels[~mask])
        same(model.classes_, expected.classes_)
        close(model.means_, expected.means_)
    for weights in (np.ones(600), 1.0 + y):
        score = model.score(X[~mask], labels[~mask], weights[~mask])
        close(model.score(X, masked, np.ma.array(weights, mask=mask)), score)
    close(model.score(X, masked), model.score(X[~mask], labels[~mask]))
    report = hp.evaluate(masked, model.classify(X), **options)
    same(report.confusion, hp.evaluate(labels[~mask], model.predict(X[~mask])).confusion)
    report = hp.evaluate(labels, masked, **options)
    assert (report.accuracy, report.no_data) == (1, 200)


def test_what_lies_under_a_mask_is_no_label():
    cube, labels = scene(float)
    labels[::2] = 0
    masked = np.ma.masked_equal(labels, 0)
    unhashable = np.ma.array(labels.astype(object), mask=masked.mask)
    unhashable.data[0, 0] = []
    for raster in (masked, list(masked), unhashable):
        assert hp.QDA().fit(cube, raster).classes_.tolist() == [1, 2, 3]
    words = np.ma.array(["a", "a", "b", "b", "c"], mask=[0, 0, 0, 0, 1])
    assert hp.LDA().fit([[0], [1], [5], [6], [9]], list(words)).classes_.tolist() == ["a", "b"]
    assert not len(hp.ClassMoments().update(cube, np.ma.masked_all(labels.shape)).classes)


def test_three_kinds_of_rejection():
    X, y = blobs(gap=1)
    X = np.c_[X, np.ones(600)]
    model = hp.QDA().fit(X, np.array(list("abc"))[y])
    plain = model.classify(X)
    cases = [
        ({"min_p_value": 0.1}, stats.chi2(4).sf(plain.distance**2) < 0.1),
        ({"max_distance": 2.5, "min_probability": 0.6}, (plain.distance > 2.5) | (plain.probability < 0.6)),
        ({"max_distance": {"b": 1.5}}, (plain.distance > 1.5) & (plain.index == 1)),
        ({"min_p_value": {"a": 0.5}}, (stats.chi2(4).sf(plain.distance**2) < 0.5) & (plain.index == 0)),
    ]
    for thresholds, is_rejected in cases:
        result = model.classify(X, **thresholds)
        assert is_rejected.any()
        same(result.index, np.where(is_rejected, np.int16(hp.REJECTED), plain.index))
        same(result.distance, plain.distance)
        assert set(result.labels("unknown")[is_rejected]) == {"unknown"}
    for thresholds in ({"min_p_value": 2}, {"max_distance": -1}, {"min_probability": {"z": 0.5}}):
        with pytest.raises(ValueError, match=next(iter(thresholds))):
            model.classify(X, **thresholds)


@pytest.mark.parametrize(
    ("classes", "fill"),
    [
        (np.uint8([1, 200]), -1),
        ([1, 2], np.nan),
        ([1, 2], "none"),
        (["a", "b"], None),
        ([True, False], -1),
        (np.uint64([1, 2**63 + 1]), -1),
    ],
)
def test_fill_changes_no_label(classes, fill):
    labels = (
        hp.LDA.from_parameters([[0], [9]], [[1]], classes=classes).classify([[0], [9], [np.nan]]).labels(fill)
    )
    np.testing.assert_equal(labels.tolist(), [*np.asarray(classes).tolist(), fill])


def test_very_many_classes_get_a_wider_index():
    model = hp.NearestMean().fit(np.arange(80_000.0)[:, None], np.arange(80_000) // 2)
    same(model.classify([[79_999.0], [2.0]]).index, np.int32([39_999, 1]))


def test_progress_and_no_rows(capsys):
    X, y = blobs()
    model, calls = hp.QDA().fit(X, y), []
    model.classify(np.broadcast_to(X[0], (8_000_000, 4)), progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (8_000_000, 8_000_000)
    model.classify(X, progress=True)
    assert "100%" in capsys.readouterr().err
    assert model.classify(X[:0]).index.shape == model.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize("missing", ["skip", "use"])
@pytest.mark.parametrize("options", [{}, {"max_distance": 2}, {"smooth": 3, "posteriors": True}])
@pytest.mark.parametrize("bands_lost", [slice(0), slice(1), slice(None)])
def test_without_measures_the_answers_are_the_same(missing, options, bands_lost):
    rows, labels = blobs(100, 4, gap=1)
    whole = (rows.T.reshape(4, 15, 20) * 50 + 1000).astype(np.uint16)
    model = hp.QDA().fit(whole, labels.reshape(15, 20) + 1, axis=0)
    holed = whole.copy()
    holed[bands_lost, 3] = 0
    for scene, nodata in [
        (holed, 0),
        (holed, -1),
        (holed.astype(np.float32), 0),
        (np.where(holed, holed, np.nan), None),
        (np.ma.masked_equal(holed, 0), None),
        (np.ma.array(holed, mask=whole > 1100), 0),
        (np.ma.masked_less(np.where(holed, holed, -1e308), 0), None),
    ]:
        expected = model.classify(scene, 0, nodata, missing, **options)
        result = model.classify(scene, 0, nodata, missing, **options, measures=False)
        same(result.index, expected.index)
        assert (result.probability, result.distance) == (None, None)
        assert (result.posteriors is None) == (expected.posteriors is None)
