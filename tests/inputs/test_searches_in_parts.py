"""`RDA`, `MDA`, `calibrate` and `evaluate` on rows that come in parts, against the same rows in memory."""

import dask.array as da
import dask.dataframe as dd
import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import blobs, close, same

X, BLOB = blobs(120, 3, 9, 2.5, 0)
Y = np.array(["ash", "elm", "oak"])[BLOB % 3]
GROUPS = np.array([f"plot {number}" for number in np.arange(len(Y)) // 9], object)
WEIGHTS = 1 + np.arange(len(Y)) % 3


def as_batches(*arrays):
    return [hp.Batches(np.array_split(array, 7)) for array in arrays]


def as_dask_arrays(*arrays):
    return [da.from_array(array, chunks=130 + 9 * number) for number, array in enumerate(arrays)]


def as_dask_columns(rows, *others):
    frame = pd.DataFrame(rows).assign(**{f"other {number}": other for number, other in enumerate(others)})
    frame = dd.from_pandas(frame, npartitions=5)
    return [frame[list(range(rows.shape[1]))], *(frame[f"other {number}"] for number in range(len(others)))]


IN_PARTS = pytest.mark.parametrize("in_parts", [as_batches, as_dask_arrays, as_dask_columns])


@IN_PARTS
@pytest.mark.parametrize("kind", [hp.RDA, hp.MDA])
def test_a_search_over_parts_is_that_in_memory(kind, in_parts):
    rows, labels, weights, groups = in_parts(X, Y, WEIGHTS, GROUPS)
    model, expected = (
        kind().fit(rows, labels, weights, groups=groups),
        kind().fit(X, Y, WEIGHTS, groups=GROUPS),
    )
    close(model.cv_results_["error"], expected.cv_results_["error"], 0.002)
    close(model.predict_proba(X), expected.predict_proba(X), 1e-6)


@pytest.mark.parametrize("kind", [hp.RDA, hp.MDA])
def test_gaps_and_rows_without_a_group_are_read_in_parts(kind):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    groups = np.ma.masked_less(np.arange(len(Y)) // 9, 40)
    parts = as_batches(rows, Y, groups)
    model = kind(missing="use").fit(*parts[:2], groups=parts[2])
    close(model.predict_proba(X), kind(missing="use").fit(rows, Y, groups=groups).predict_proba(X), 1e-5)


@pytest.mark.parametrize("kind", [hp.RDA, hp.MDA])
def test_many_rows_are_sampled_and_do_as_well(kind, monkeypatch):
    rows, blob = blobs(16_000, 3, 9, 2.5, 0)
    labels, heights, sample = blob % 3, [], hp._core.sample_block

    def counted(*arguments):
        drawn = sample(*arguments)
        heights.append(len(drawn[1]))
        return drawn

    monkeypatch.setattr(hp._core, "sample_block", counted)
    score = kind().fit(*as_batches(rows, labels)).score(rows, labels)
    assert 50_000 < sum(heights) < 70_000
    assert score == pytest.approx(kind().fit(rows, labels).score(rows, labels), abs=0.005)


@IN_PARTS
@pytest.mark.parametrize("kind", [hp.QDA, hp.NaiveBayes, hp.MDA])
def test_calibration_over_parts_is_that_in_memory(kind, in_parts):
    rows, labels, groups = in_parts(X, Y, GROUPS)
    expected = kind().fit(X, Y).calibrate(X, Y, groups=GROUPS).predict_proba(X)
    close(kind().fit(X, Y).calibrate(rows, labels, groups=groups).predict_proba(X), expected, 1e-6)


def test_calibration_over_parts_refuses_other_labels():
    with pytest.raises(ValueError, match="yew"):
        hp.QDA().fit(X, Y).calibrate(*as_batches(X, np.where(np.arange(len(Y)) == 500, "yew", Y)))


def test_a_chunked_scene_is_searched_with_its_groups():
    dims, groups = ("y", "x"), np.arange(len(Y)) // 9
    scene = xr.DataArray(X.reshape(36, 30, 3), dims=(*dims, "band")).chunk({"y": 10})
    labels, plots = (xr.DataArray(values.reshape(36, 30), dims=dims).T for values in (BLOB % 3 + 1, groups))
    errors = hp.RDA().fit(scene, labels, groups=plots).cv_results_["error"]
    close(errors, hp.RDA().fit(X, BLOB % 3, groups=groups).cv_results_["error"])


def test_each_batch_has_its_groups_aligned_with_its_rows():
    def labelled(values, part):
        return xr.DataArray(values[part], {"row": part}, ("row", "band")[: values.ndim])

    parts = np.array_split(np.arange(len(Y)), 7)
    rows, labels = (hp.Batches([labelled(values, part) for part in parts]) for values in (X, BLOB % 3))
    groups = hp.Batches([labelled(GROUPS, part[::-1]) for part in parts])
    errors = hp.RDA().fit(rows, labels, groups=groups).cv_results_["error"]
    close(errors, hp.RDA().fit(X, BLOB % 3, groups=GROUPS).cv_results_["error"])


def test_batches_of_classifications_are_evaluated():
    model, (rows, truth) = hp.QDA().fit(X, Y), as_batches(X, Y)
    report = hp.evaluate(truth, hp.Batches([model.classify(part, max_distance=2) for part in rows]))
    assert counts_of(report) == counts_of(hp.evaluate(Y, model.classify(X, max_distance=2)))


def counts_of(report):
    return report.classes.tolist(), report.confusion.tolist(), report.rejected, report.no_data


@IN_PARTS
def test_evaluation_over_parts_is_that_in_memory(in_parts):
    model = hp.QDA().fit(X, Y)
    answers = model.predict(X)
    _, truth, predicted = in_parts(X, Y, answers)
    pairs = [(truth, predicted)] + ([] if in_parts is as_batches else [(Y, predicted), (truth, answers)])
    for pair in pairs:
        assert counts_of(hp.evaluate(*pair, unlabeled="oak")) == counts_of(hp.evaluate(Y, answers, "oak"))


def test_a_lazy_map_is_evaluated():
    model, scene, truth = hp.QDA().fit(X, BLOB + 1), X.reshape(36, 30, 3).copy(), BLOB.reshape(36, 30) + 1
    scene[0, :4] = np.nan
    expected = counts_of(hp.evaluate(truth, model.classify(scene, max_distance=2)))
    lazy = model.classify(da.from_array(scene, chunks=(10, 7, 3)), max_distance=2)
    for known in (truth, da.from_array(truth, chunks=11)):
        assert counts_of(hp.evaluate(known, lazy)) == expected
    with pytest.raises(ValueError, match="shape"):
        hp.evaluate(truth[1:], lazy)


@pytest.mark.parametrize("kind", [hp.RDA, hp.MDA])
def test_progress_rises_to_its_total(kind):
    reports = []
    kind().fit(X, Y, progress=lambda *report: reports.append(report))
    done, totals = np.transpose(reports)
    same(done, np.sort(done))
    assert (done[0], done[-1]) == (0, totals[0])
    assert len(set(done)) > 2
