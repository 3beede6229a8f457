"""pandas, Polars and Arrow tables."""

import hajipata_rs as hp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import blobs, close, extra_megabytes, linux_only, same

X, Y = blobs(gap=1)
X[:, 1], X[:, 3] = (X[:, 1] * 20).round(), X[:, 3].astype(np.float32)
COLUMNS = {"a": X[:, 0], "b": X[:, 1].astype(np.int16), "c": X[:, 2], "d": X[:, 3].astype(np.float32)}
WORDS = np.array(["oak", "elm", "fir"], object)[Y]


def chunked(columns):
    """Each column is cut in other places, with an empty chunk too."""
    arrays = {name: pa.array(values) for name, values in columns.items()}
    return pa.table(
        {
            name: pa.chunked_array([a[: 7 + 50 * j], a[:0], a[7 + 50 * j :]])
            for j, (name, a) in enumerate(arrays.items())
        }
    )


KINDS = {
    "pandas": lambda columns: chunked(columns).to_pandas(),
    "pandas nullable": lambda columns: chunked(columns).to_pandas().convert_dtypes(),
    "pandas on arrow": lambda columns: chunked(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda columns: pl.from_arrow(chunked(columns), rechunk=False),
    "arrow": chunked,
    "arrow batch": pa.record_batch,
}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


@each_kind
def test_columns_are_found_by_name(make, simd):
    frame = make(COLUMNS | {"y": Y, "w": 1 + Y})
    model, expected = hp.QDA().fit(make(COLUMNS), frame["y"], frame["w"]), hp.QDA().fit(X, Y, 1 + Y)
    assert model.feature_names_in_.tolist() == list("abcd")
    shuffled = make({"note": WORDS, **dict(reversed(COLUMNS.items()))})
    close(model.predict_proba(shuffled), expected.predict_proba(X))
    same(model.predict(X), expected.predict(X))
    close(model.partial_fit(shuffled, Y, sample_weight=1 + Y).covariances_, expected.covariances_)
    close(hp.Gaussian.fit(make(COLUMNS)).logpdf(shuffled), hp.Gaussian.fit(X).logpdf(X))
    close(hp.Whitener().fit(make(COLUMNS)).transform(shuffled), hp.Whitener().fit_transform(X))
    close(hp.covariance(make(COLUMNS)), hp.covariance(X))
    close(
        hp.PolynomialRegression().fit(make({"a": X[:, 0]}), frame["c"]).predict(shuffled),
        hp.PolynomialRegression().fit(X[:, 0], X[:, 2]).predict(X[:, 0]),
    )
    with pytest.raises(ValueError, match="'c'"):
        model.predict(make({name: COLUMNS[name] for name in "abd"}))
    with pytest.raises(TypeError, match="note"):
        hp.QDA().fit(shuffled, Y)
    assert not hasattr(model.fit(X, Y), "feature_names_in_")


@each_kind
@pytest.mark.parametrize("name", "bc")
def test_nulls_are_missing_values(make, name):
    is_null = np.arange(600) % 400 == 99
    frame = make(COLUMNS | {name: pa.array(COLUMNS[name], mask=is_null)})
    with pytest.raises(ValueError, match=rf"row 99, column \d \('{name}'\)"):
        hp.QDA().fit(frame, Y)
    model = hp.QDA().fit(frame, Y, missing="skip")
    close(model.means_, hp.QDA().fit(X[~is_null], Y[~is_null]).means_)
    same(model.classify(frame).index == hp.NO_DATA, is_null)


@each_kind
@pytest.mark.parametrize("labels", [WORDS, Y.astype(np.int8), Y == 0], ids=["text", "int8", "bool"])
@pytest.mark.parametrize("is_categorical", [False, True])
def test_labels_of_every_type(make, labels, is_categorical):
    def column(mask=None):
        array = pa.array(labels, mask=mask)
        return make({"y": array.dictionary_encode() if is_categorical else array})["y"]

    model = hp.QDA().fit(X, column())
    same(model.predict(X), hp.QDA().fit(X, labels).predict(X))
    assert hp.evaluate(column(), model.predict(X)).accuracy == model.score(X, column())
    with pytest.raises(ValueError, match=r"missing label.*row 77"):
        hp.QDA().fit(X, column(np.arange(600) == 77))


@each_kind
@pytest.mark.parametrize(
    "labels", [Y.astype(np.int8), 2**62 + Y, np.uint64(2**64 - 3) + Y.astype(np.uint64), Y == 0, WORDS]
)
@pytest.mark.parametrize("is_categorical", [False, True])
def test_labels_with_nulls_keep_their_type(make, labels, is_categorical):
    is_null = np.arange(600) % 7 == 3
    array = pa.array(labels, mask=is_null)
    column = make({"y": array.dictionary_encode() if is_categorical else array})["y"]
    if isinstance(column, pd.Series) and not is_categorical and not isinstance(column.dtype, pd.ArrowDtype):
        # pandas itself makes floats or objects of such a column, unless it is asked not to.
        column = pd.Series(pd.array(labels)).mask(is_null)
    model, expected = hp.QDA().fit(X, column, unlabeled=np.nan), hp.QDA().fit(X[~is_null], labels[~is_null])
    same(model.classes_, expected.classes_)
    close(model.means_, expected.means_)
    report = hp.evaluate(labels, column, unlabeled=np.nan)
    assert (report.accuracy, report.no_data) == (1, is_null.sum())


@pytest.mark.parametrize("values", [[10, 20, 10, None], ["b", "c", "b", None], [b"b", b"c", b"b", None]])
@pytest.mark.parametrize("in_pandas", [False, True])
def test_a_dictionary_that_repeats_a_value(values, in_pandas):
    indices = np.arange(600) % 4
    first = pa.DictionaryArray.from_arrays(indices[:300], values)
    second = pa.DictionaryArray.from_arrays(3 - indices[300:], values[::-1])
    for column, rows in [(first, X[:300]), (pa.chunked_array([first, second]), X)]:
        labels = pd.Series(pd.arrays.ArrowExtensionArray(column)) if in_pandas else column
        model = hp.QDA().fit(rows, labels, unlabeled=np.nan)
        assert model.classes_.tolist() == values[:2]
        assert model.counts_.tolist() == [len(rows) / 2, len(rows) / 4]
        with pytest.raises(ValueError, match=r"missing label.*row 3"):
            hp.QDA().fit(rows, labels)
    assert hp.QDA().fit(X, pa.DictionaryArray.from_arrays(Y, values[:3])).counts_.tolist() == [400, 200]


@pytest.mark.parametrize(
    "names", [[400, 500, 600, 700], [0.4, 0.5, 0.6, 0.7], [1, 0, 2, 3], pd.date_range("2020", periods=4)]
)
def test_names_that_are_not_text(names, tmp_path):
    frame = pd.DataFrame(X, columns=names)
    backwards = frame[frame.columns[::-1]]
    hp.QDA().fit(frame, Y).save(tmp_path / "model")
    model = hp.load(tmp_path / "model")
    assert model.feature_names_in_.tolist() == [str(name) for name in names]
    for rows in (backwards, backwards.rename(columns=str), pd.DataFrame(X), X):
        same(model.predict(rows), model.predict(X))
    with pytest.raises(ValueError, match="lacks"):
        model.predict(frame.set_axis([5, 6, 7, 8], axis=1))
    close(hp.Standardizer().fit(frame).inverse_transform(backwards * 0 + 1)[0], X.mean(0) + X.std(0))
    # A model without names reads any frame by position.
    same(hp.QDA().fit(X, Y).predict(backwards), model.predict(X[:, ::-1]))


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", "Int8", "Float32"])
def test_one_nullable_column(dtype):
    frame = pd.DataFrame({"a": pd.array([True, False, None, True], "boolean").astype(dtype)})
    close(hp.Moments().update(frame, missing="skip").mean, [2 / 3])
    with pytest.raises(ValueError, match="NaN at row 2"):
        hp.mean(frame)


def test_bare_pandas_arrays_with_nulls():
    labels = pd.array([None if row == 5 else 2**62 + int(label) for row, label in enumerate(Y)], "Int64")
    for array in (labels, pd.Categorical(labels)):
        assert hp.QDA().fit(X, array, unlabeled=np.nan).classes_.tolist() == [2**62, 2**62 + 1, 2**62 + 2]


def test_unused_categories_and_priors_from_value_counts(tmp_path):
    labels = pd.Series(pd.Categorical(WORDS, ["oak", "ash", "fir", "elm"]))[:100]
    model = hp.LDA(priors=labels[labels != "ash"].astype(str).value_counts(normalize=True)).fit(
        X[:100], labels
    )
    assert model.classes_.tolist() == ["elm", "fir", "oak"]
    close(model.priors_, model.counts_ / 100)
    model.save(tmp_path / "model")
    close(hp.load(tmp_path / "model").fit(X, WORDS).priors_, model.priors_)
    same(hp.LDA().fit(X[:100], labels.array).means_, model.means_)


def test_a_frame_around_one_array():
    single = X.astype(np.float32)
    model = hp.LDA().fit(pd.DataFrame(single), Y)
    assert not hasattr(model, "feature_names_in_")
    same(model.predict_proba(pd.DataFrame(single, copy=False)), model.predict_proba(single))


def test_odd_tables_are_refused():
    with pytest.raises(ValueError, match=r"(?i)unique|same"):
        hp.mean(pd.DataFrame(X, columns=list("aabc")))
    with pytest.raises(TypeError, match="collect"):
        hp.mean(pl.DataFrame(COLUMNS).lazy())
    with pytest.raises(TypeError, match="when"):
        hp.mean(pd.DataFrame({"when": pd.to_datetime(["2020", "2021"])}))
    with pytest.raises(ValueError, match="columns"):
        hp.Moments().update(pl.DataFrame({"a": [1], "b": [2]})) + hp.Moments().update(
            pl.DataFrame({"b": [1], "a": [2]})
        )


@linux_only
@pytest.mark.parametrize("read", ["pandas.read_parquet", "polars.read_parquet", "pyarrow.parquet.read_table"])
def test_a_table_is_not_copied(read, tmp_path):
    setup = f"""
    import narwhals, pandas, polars, pyarrow.parquet
    values = np.random.default_rng(0).standard_normal((8, 2_000_000))
    polars.DataFrame(values.T).write_parquet({str(tmp_path / "rows.parquet")!r}, row_group_size=123_456)
    frame, y = {read}({str(tmp_path / "rows.parquet")!r}), np.arange(2_000_000) % 8
    """
    assert extra_megabytes(setup, "hp.QDA().fit(frame, y).predict(frame)") - 16 < 64
