"""Columns that have a list of numbers in each row."""

import dask
import dask.dataframe as dd
import hajipata_rs as hp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import cross_val_score
from support import CLASSIFIERS, TRANSFORMS, blobs, close, extra_megabytes, linux_only, same

X, Y = blobs(50, 5, gap=2)
VECTORS = X[:, 1:4]
NAMES = ["a", "e[0]", "e[1]", "e[2]", "b"]
FIXED = pa.list_(pa.float64(), 3)
VARIABLE = pa.list_(pa.float64())


def arrow(lists, kind=VARIABLE):
    """In chunks, one of them empty, that are slices of a longer array."""
    whole = pa.array([[9.0] * 3, None, *lists], kind)[2:]
    return pa.chunked_array([whole[:40], whole[:0], whole[40:]])


def in_arrow(kind):
    return lambda lists, **others: pa.table({"e": arrow(lists, kind), **others})


def in_polars(kind):
    return lambda lists, **others: pl.from_arrow(in_arrow(kind)(lists, **others), rechunk=False)


def in_pandas(kind, **options):
    return lambda lists, **others: in_arrow(kind)(lists, **others).to_pandas(**options)


RAGGED = {
    "arrow list": in_arrow(VARIABLE),
    "arrow large list": in_arrow(pa.large_list(pa.float64())),
    "arrow list view": in_arrow(pa.list_view(pa.float64())),
    "polars list": in_polars(VARIABLE),
    "pandas arrays": in_pandas(VARIABLE),
    "pandas lists": lambda lists, **others: pd.DataFrame({"e": pd.Series(lists, dtype=object), **others}),
    "pandas on arrow": in_pandas(VARIABLE, types_mapper=pd.ArrowDtype),
}
KINDS = RAGGED | {
    "arrow fixed": in_arrow(FIXED),
    "polars array": in_polars(FIXED),
    "pandas on arrow, fixed": in_pandas(FIXED, types_mapper=pd.ArrowDtype),
}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)
each_ragged_kind = pytest.mark.parametrize("make", RAGGED.values(), ids=RAGGED)


def with_cell(row, cell):
    lists = VECTORS.tolist()
    lists[row] = cell
    return lists


def mixed(make, lists=None):
    return make(lists or VECTORS.tolist(), b=X[:, 4], note=Y.astype(str), a=X[:, 0])


def named_model(kind=hp.QDA):
    return kind().fit(pa.table({"a": X[:, 0], "e": arrow(VECTORS.tolist()), "b": X[:, 4]}), Y)


@each_kind
def test_lists_alone(make):
    frame = make(VECTORS.tolist())
    expected = hp.QDA().fit(VECTORS, Y)
    for training in (frame, frame["e"], VECTORS):
        model = hp.QDA().fit(training, Y)
        assert hasattr(model, "feature_names_in_") == (training is frame)
        for rows in (frame, frame["e"], VECTORS):
            close(model.predict_proba(rows), expected.predict_proba(VECTORS))
    for rows in (frame, frame["e"]):
        close(hp.Gaussian.fit(rows).logpdf(rows), hp.Gaussian.fit(VECTORS).logpdf(VECTORS))
        close(hp.covariance(rows), hp.covariance(VECTORS))
        assert expected.predict(rows[:0]).shape == (0,)


@each_kind
def test_lists_beside_other_columns_are_found_by_name(make, tmp_path):
    named_model().save(tmp_path / "model")
    model = hp.load(tmp_path / "model")
    assert model.feature_names_in_.tolist() == NAMES
    for rows in (mixed(make), X, pd.DataFrame(X, columns=NAMES).iloc[:, ::-1]):
        close(model.predict_proba(rows), hp.QDA().fit(X, Y).predict_proba(X))
    close(model.partial_fit(mixed(make), Y).counts_, [100] * 3)
    same(hp.QDA().fit(pd.DataFrame(X, columns=NAMES), Y).predict(mixed(make)), model.predict(X))


@pytest.mark.parametrize("kind", [*CLASSIFIERS, hp.MDA, hp.GaussianMixture, *TRANSFORMS])
def test_every_model(kind):
    call = "transform" if kind in TRANSFORMS else "predict_proba"
    close(getattr(named_model(kind), call)(mixed(KINDS["polars array"])), getattr(kind().fit(X, Y), call)(X))


@each_kind
@pytest.mark.parametrize(("cell", "feature"), [(None, 0), ([1.0, None, 2.0], 1)])
def test_nulls_are_gaps(make, cell, feature):
    frame = make(with_cell(77, cell))
    is_gap = np.arange(150) == 77
    with pytest.raises(ValueError, match=rf"row 77, column 0 \('e\[{feature}\]'\)"):
        hp.QDA().fit(frame, Y)
    with pytest.raises(ValueError, match=f"row 77, column {feature}"):
        hp.QDA().fit(frame["e"], Y)
    model = hp.QDA().fit(frame, Y, missing="skip")
    close(model.means_, hp.QDA().fit(VECTORS[~is_gap], Y[~is_gap]).means_)
    same(model.classify(frame).index == hp.NO_DATA, is_gap)


@each_kind
def test_gaps_in_lists_can_be_used(make):
    lists = with_cell(77, None)
    lists[3][1] = None
    values = np.array([cell or [None] * 3 for cell in lists], float)
    expected = hp.QDA(missing="use").fit(values, Y).calibrate(values, Y)
    for rows in (make(lists), make(lists)["e"]):
        model = hp.QDA(missing="use").fit(rows, Y).calibrate(rows, Y)
        close(model.predict_proba(rows), expected.predict_proba(values))
        close(model.gaussian(0).impute(rows), expected.gaussian(0).impute(values))


@each_kind
def test_a_batch_of_only_nulls(make):
    frame = make([None, None])
    for rows in (frame, frame["e"]):
        assert hp.QDA().fit(make(VECTORS.tolist()), Y).classify(rows).index.tolist() == [hp.NO_DATA] * 2
    assert hp.QDA().fit(VECTORS, Y).classify(frame["e"]).index.tolist() == [hp.NO_DATA] * 2


def test_nulls_alone_have_no_length():
    with pytest.raises(ValueError, match="'e' of X has only null lists"):
        hp.mean(in_arrow(VARIABLE)([None, None]))


@each_ragged_kind
@pytest.mark.parametrize("row", [0, 77])
@pytest.mark.parametrize("length", [0, 2, 400])
def test_a_ragged_list_is_named_by_its_row(make, row, length):
    lists = with_cell(row, [0.125] * length)
    message = f"^(column 'e' of )?X has a list of {length} numbers at row {row}, but each must have 3$"
    for call in (
        lambda: hp.QDA().fit(make(lists), Y, missing="skip"),
        lambda: hp.mean(make(lists)["e"]),
        lambda: named_model().classify(mixed(make, lists)),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_columns_that_differ_from_the_fit():
    model = named_model()
    others = {"a": X[:, 0], "b": X[:, 4]}
    with pytest.raises(ValueError, match="list of 5 numbers at row 0, but each must have 3"):
        model.predict(pl.DataFrame({"e": X, **others}))
    with pytest.raises(ValueError, match=r"lacks the column\(s\) 'e' that"):
        model.predict(pl.DataFrame(others))
    with pytest.raises(TypeError, match="'e' of X must hold a list of 3 numbers"):
        model.predict(pl.DataFrame({"e": X[:, 0], **others}))
    with pytest.raises(TypeError, match="'a' of X holds lists, but it must hold one number"):
        model.predict(pd.DataFrame({**others, "e": list(VECTORS), "a": list(VECTORS)}))
    with pytest.raises(ValueError, match=r"two features that are called 'e\[1\]'"):
        hp.mean(pl.DataFrame({"e": VECTORS, "e[1]": X[:, 0]}))


def test_a_column_that_is_named_like_the_next_item():
    frame = pl.DataFrame({"e": VECTORS, "e[3]": X[:, 4]})
    close(hp.Standardizer().fit(frame).transform(frame[:, ::-1]), hp.Standardizer().fit_transform(X[:, 1:]))


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pa.array([[[1.0], [2.0]]]), "flat lists"),
        (pl.Series(np.ones((2, 2, 2))), "flat lists"),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2, 2))), "flat lists"),
        (pd.Series([np.ones((2, 2))] * 2), "flat lists"),
        (pd.Series([[1, [2, 3]]]), "flat lists"),
        (pa.array([["a", "b"]]), "text"),
        (pd.Series([[1, 2], 3]), "at row 1 it has a value of the type int"),
        (pd.Series(["[1, 2]"]), "text that looks like lists"),
        (pa.array([[], []], VARIABLE), "empty lists"),
    ],
)
def test_other_lists_are_refused(column, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hp.mean(column)


@each_kind
@pytest.mark.parametrize("argument", ["y", "sample_weight", "groups"])
def test_lists_are_only_for_features(make, argument):
    with pytest.raises(TypeError, match=rf"^{argument} holds lists, but it must hold one \w+ in each row$"):
        hp.RDA().fit(X, **{"y": Y, argument: make(VECTORS.tolist())["e"]})


def test_other_bare_columns():
    masked = pd.Series([np.ma.array(row, mask=[0, index == 3, 0]) for index, row in enumerate(VECTORS)])
    close(hp.Moments().update(masked, missing="skip").mean, np.delete(VECTORS, 3, 0).mean(0))
    for column in (
        pd.Series(list(VECTORS)).to_numpy(),
        pd.Series(list(VECTORS)).array,
        pd.Series(list(map(tuple, VECTORS))),
        pd.arrays.ArrowExtensionArray(arrow(VECTORS.tolist())),
        pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS.copy()),
        pl.Series(list(VECTORS), dtype=pl.Object),
    ):
        close(hp.Gaussian.fit(column).mean, VECTORS.mean(0))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.int8, bool])
def test_items_keep_their_type(dtype):
    values = (VECTORS * 3).round().astype(dtype)
    column = pa.FixedSizeListArray.from_arrays(values.ravel(), 3)
    model = hp.LDA().fit(values, Y)
    for rows in (column, pl.from_arrow(column), column.to_pandas()):
        same(model.predict_proba(rows), model.predict_proba(values))


def test_in_scikit_learn():
    frame = mixed(KINDS["pandas arrays"])
    close(cross_val_score(hp.LDA(), frame["e"], Y), cross_val_score(hp.LDA(), VECTORS, Y))
    columns = ColumnTransformer([("z", hp.Standardizer(), ["a", "e", "b"])], verbose_feature_names_out=False)
    scaled = columns.set_output(transform="pandas").fit_transform(frame)
    assert list(scaled) == columns.get_feature_names_out().tolist() == NAMES
    as_lists = scaled[["b", "a"]].assign(e=list(scaled[NAMES[1:4]].to_numpy()))
    close(columns.named_transformers_["z"].inverse_transform(as_lists), X)


@pytest.mark.parametrize("kind", [FIXED, VARIABLE])
@pytest.mark.parametrize("options", [{}, {"dtype_backend": "pyarrow"}])
def test_dask_frames(kind, options, tmp_path):
    pq.write_table(mixed(in_arrow(kind)).append_column("y", [Y]), tmp_path / "rows.parquet", 40)
    frame = dd.read_parquet(tmp_path / "rows.parquet", split_row_groups=True, **options)
    # The second partition is left empty.
    frame = frame[~frame["a"].isin(X[40:80, 0].tolist())]
    rows, labels = np.delete(X, slice(40, 80), 0), np.delete(Y, slice(40, 80))
    for features, values in [(frame[["a", "e", "b"]], rows), (frame["e"], rows[:, 1:4])]:
        expected = hp.QDA().fit(values, labels)
        for model in (hp.QDA().fit(features, frame["y"]), expected):
            close(model.predict_proba(features).compute().to_numpy(), expected.predict_proba(values))
            same(model.classify(features).index.compute(), expected.classify(values).index)
        close(hp.Gaussian.fit(features).logpdf(features).compute(), hp.Gaussian.fit(values).logpdf(values))
        close(hp.GaussianMixture().fit(features).means_[0], values.mean(0))


def test_dask_turns_lists_into_text_unless_told_not_to():
    frame = pd.DataFrame({"e": list(VECTORS)})
    with pytest.raises(TypeError, match="convert-string"):
        hp.mean(dd.from_pandas(frame, 2))
    with dask.config.set({"dataframe.convert-string": False}):
        close(hp.mean(dd.from_pandas(frame, 2)), VECTORS.mean(0))


@linux_only
def test_lists_of_one_length_are_not_copied():
    setup = """
    import narwhals, pandas as pd, polars as pl, pyarrow as pa
    X, y = np.random.default_rng(0).random((200_000, 128), "f4"), np.arange(199_999) % 8
    fixed = pa.FixedSizeListArray.from_arrays(X.ravel(), 128)
    tables = [pa.table({"e": each})[1:] for each in (fixed, fixed.cast(pa.large_list(pa.float32())))]
    tables += [*map(pl.from_arrow, tables), *(each.to_pandas(types_mapper=pd.ArrowDtype) for each in tables)]
    """
    # A copy would take 102 MB.
    assert extra_megabytes(setup, "for table in tables: hp.LDA().fit(table, y).predict(table)") < 50
