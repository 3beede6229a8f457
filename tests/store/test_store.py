"""Model files and pickles."""

import contextlib
import copy
import json
import os
import pickle
import re

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import xxhash
from stored_models import (
    COMPACT,
    FOLDER,
    ROWS,
    fitted_objects,
    results,
    unbuilt_streams,
    unbuilt_streams_of_version_2,
)
from support import CLASSIFIERS, TRANSFORMS, blobs, close, linux_only, run_python, same

NAMES = list(fitted_objects())


@pytest.mark.parametrize("folder", sorted(FOLDER.glob("version-?")), ids=lambda folder: folder.name)
def test_every_released_version_gives_its_results(folder, simd):
    pickled = pickle.loads((folder / "all.pickle").read_bytes())
    for name, expected in json.loads((folder / "results.json").read_text()).items():
        for actual in (results(hp.load(folder / f"{name}.safetensors")), results(pickled[name])):
            for key, value in expected.items():
                (close if np.asarray(value).dtype.kind == "f" else same)(actual[key], value)


@pytest.mark.parametrize("version", ["version-2", "version-3"])
@pytest.mark.parametrize("name", COMPACT)
def test_a_released_compact_file_gives_its_results(name, version):
    expected = json.loads((FOLDER / version / "results.json").read_text())[name]
    actual = results(hp.load(FOLDER / version / f"{name}-compact.safetensors"), has_moments=False)
    for key in expected.keys() - {"continued"}:
        (close if np.asarray(expected[key]).dtype.kind == "f" else same)(actual[key], expected[key])


def test_a_boundary_that_version_1_pickled_still_loads():
    # It is that of an LDA with means (0, 0) and (2, 0) in the columns red and green, and unit variances.
    released = pickle.loads((FOLDER / "version-1" / "boundary.pickle").read_bytes())
    for boundary in (released, pickle.loads(pickle.dumps(released))):
        close(boundary(pd.DataFrame({"green": [5, 5, 5], "red": [0, 1, 2]})), [-4, 0, 4])


@pytest.mark.parametrize("name", unbuilt_streams())
def test_a_version_1_stream_is_built_by_the_rules_of_its_day(name, tmp_path):
    folder, (today, rows) = FOLDER / "version-1-streams", unbuilt_streams()[name]
    expected, loaded = (
        json.loads((folder / "results.json").read_text())[name],
        hp.load(folder / f"{name}.safetensors"),
    )
    method = "discriminants" if hasattr(loaded, "predict") else "transform"
    assert not np.allclose(getattr(today, method)(rows), expected)
    loaded.save(tmp_path / "again")
    for model in (loaded, hp.load(tmp_path / "again")):
        close(getattr(model, method)(rows), expected)
    # With more rows it is a model of today, which still recognises the rows of the first batch.
    for model in (loaded, today):
        model.partial_fit(rows, np.arange(3))
    close(getattr(loaded, method)(rows), getattr(today, method)(rows))


@pytest.mark.parametrize("name", unbuilt_streams_of_version_2())
def test_a_version_2_stream_is_built_by_the_rules_of_its_day(name, tmp_path):
    folder, (today, rows) = FOLDER / "version-2-streams", unbuilt_streams_of_version_2()[name]
    expected = json.loads((folder / "results.json").read_text())[name]
    loaded = hp.load(folder / f"{name}.safetensors")
    assert not np.allclose(today.discriminants(rows), expected)
    loaded.save(tmp_path / "again")
    for model in (loaded, hp.load(tmp_path / "again")):
        close(model.discriminants(rows), expected)
    assert loaded.partial_fit(np.nan_to_num(rows[:2]), [0, 1]).counts_.sum() == today.counts_.sum() + 2


@pytest.mark.parametrize("name", NAMES)
def test_round_trips_are_exact(name, tmp_path):
    original = fitted_objects()[name]
    original.save(tmp_path / "first")
    copies = [
        hp.load(tmp_path / "first"),
        pickle.loads(pickle.dumps(original)),
        copy.deepcopy(original),
        copy.copy(original),
    ]
    for each in copies:
        each.save(tmp_path / "second")
        assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()
        assert (type(each), repr(each)) == (type(original), repr(original))
    assert [results(each) for each in copies] == [results(original)] * 4


def test_a_loaded_model_still_knows_how_many_distinct_rows_it_had(tmp_path):
    X, y = blobs(10, 50)
    hp.QDA().fit(np.r_[X[:20], X[:20]], np.r_[y[:20], y[:20]]).save(tmp_path / "model")
    close(hp.load(tmp_path / "model").partial_fit(X[20:], y[20:]).pooling_, hp.QDA().fit(X, y).pooling_)


@pytest.mark.parametrize("kind", [*CLASSIFIERS, *TRANSFORMS])
def test_no_training_row_is_stored(kind, tmp_path):
    X, y = blobs(10, 5)
    model = kind().fit(X, y)
    model.save(tmp_path / "model")
    for contents in [(tmp_path / "model").read_bytes(), pickle.dumps(model)]:
        assert not any(value.tobytes() in contents for value in X.flat)
        assert not any(xxhash.xxh3_64_digest(row.tobytes())[::-1] in contents for row in X)


def test_saving_a_version_1_model_again_drops_its_rows(tmp_path):
    hp.load(FOLDER / "version-1" / "qda.safetensors").save(tmp_path / "model")
    assert ROWS[0].tobytes() in (FOLDER / "version-1" / "qda.safetensors").read_bytes()
    assert ROWS[0].tobytes() not in (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("name", ["lda-streaming", "class-moments", "qda", "whitener", "gaussian"])
def test_nan_in_any_array_is_refused(name, tmp_path):
    path = tmp_path / "model"
    fitted_objects()[name].save(path)
    good = path.read_bytes()
    start = 8 + int.from_bytes(good[:8], "little")
    for array in json.loads(good[8:start]).values():
        if array.get("dtype") == "F64":
            at = start + array["data_offsets"][0]
            path.write_bytes(sealed(good[:at] + np.float64("nan").tobytes() + good[at + 8 :]))
            with pytest.raises(ValueError, match="NaN"):
                hp.load(path)


def test_unfitted_and_unfinished_objects(tmp_path):
    assert pickle.loads(pickle.dumps(hp.QDA(ddof=1))).ddof == 1
    for waiting in (hp.Moments(), hp.ClassMoments("pooled"), hp.QDA().partial_fit(ROWS, [7] * 40)):
        waiting.save(tmp_path / "model")
        assert repr(hp.load(tmp_path / "model")) == repr(waiting)
    assert hp.load(tmp_path / "model").partial_fit(ROWS + 99, [8] * 40).predict(ROWS[:1]) == 7


def sealed(contents):
    """`contents` with the checksum that the manual describes."""
    start = contents.index(rb"checksum\":\"") + 13
    blank = contents[:start] + b"0" * 16 + contents[start + 16 :]
    return blank[:start] + xxhash.xxh3_64_hexdigest(blank).encode() + blank[start + 16 :]


def test_another_program_can_read_the_file(tmp_path):
    X, y = blobs(5, 3)
    model, path = hp.QDA().fit(X, y), tmp_path / "model"
    model.save(path)
    arrays = safetensors.numpy.load_file(path)
    same(arrays["model.class_covariances"], model.covariances_)
    close(arrays["moments.class_scatters"][1], (5 * np.cov(X[y == 1].T, ddof=0))[np.tril_indices(3)])
    assert arrays["moments.distinct_rows"].tolist() == [5, 5, 5]
    with safetensors.safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()["hajipata"])
    assert (header["format_version"], header["object"]["kind"]) == (3, "QDA")
    assert sealed(path.read_bytes()) == path.read_bytes()


def test_bad_files_are_named_with_the_cause(tmp_path):
    good = (FOLDER / "version-1" / "qda.safetensors").read_bytes()
    cases = [
        (good[:-9], "cut short"),
        (b"", "cut short"),
        (good[:-9] + bytes([good[-9] ^ 1]) + good[-8:], "checksum"),
        (good.replace(rb"version\":1", rb"version\":9"), "newer format version 9"),
        (sealed(good.replace(b"QDA", b"ABC")), "unknown kind"),
        (sealed(good.replace(b"QDA", b"LDA")), "not the one"),
        (safetensors.numpy.save({"weights": np.ones(3)}), "not a hajipata_rs model"),
        (pickle.dumps(hp.QDA()), "not a model file"),
    ]
    for contents, cause in cases:
        (tmp_path / "bad.model").write_bytes(contents)
        with pytest.raises(ValueError, match=rf"bad\.model.*{cause}"):
            hp.load(tmp_path / "bad.model")


def damaged(contents, rng):
    contents, at = bytearray(contents), rng.integers(len(contents))
    match rng.integers(4):
        case 0:
            contents[at] ^= 1 << rng.integers(8)
        case 1:
            contents[at : at + 8] = rng.bytes(8)
        case 2:
            word = np.array(rng.choice([0, -1, np.nan, np.inf, 1e308, 1e-320])).tobytes()
            contents[at // 8 * 8 : at // 8 * 8 + 8] = word
        case _:
            digits = [match.start() for match in re.finditer(rb"\d", contents)]
            contents[rng.choice(digits)] = ord(str(rng.integers(10)))
    return bytes(contents)


@pytest.mark.parametrize(
    "file", sorted(FOLDER.glob("version-?/*.safetensors")), ids=lambda file: f"{file.parent.name}-{file.stem}"
)
def test_fuzzed_files_never_panic(file, tmp_path):
    good, path, rng = (
        file.read_bytes(),
        tmp_path / "model",
        np.random.default_rng(0),
    )
    for _ in range(300):
        bad = damaged(good, rng)
        for contents in {bad, good[: rng.integers(len(good))]} - {good}:
            path.write_bytes(contents)
            with pytest.raises(ValueError, match="cannot load"):
                hp.load(path)
        # With its checksum mended the damage reaches the code behind, where a panic would be no ValueError.
        with contextlib.suppress(ValueError):
            path.write_bytes(sealed(bad))
            results(hp.load(path))


@linux_only
def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    (tmp_path / "model").write_bytes(b"earlier")
    code = """
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
    try:
        hp.Moments().update(np.eye(30)).save("model")
    except OSError as error:
        print(error.strerror)
    """
    assert run_python(code, cwd=tmp_path) == "File too large"
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("model", b"earlier")]


@linux_only
def test_saving_keeps_links_and_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    os.symlink(tmp_path / "real", tmp_path / "link")
    hp.Gaussian(0, 1).save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert hp.load(tmp_path / "real").mean == 0


@linux_only
def test_saving_to_an_open_file_needs_no_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    model = hp.LDA.from_parameters([[0], [2]], [[1]])
    with open(tmp_path / "model", "wb") as file:
        model.save(f"/dev/fd/{file.fileno()}")
    same(hp.load(tmp_path / "model").means_, model.means_)
