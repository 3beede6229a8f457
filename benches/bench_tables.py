"""Frames and Dask."""

import dask.array as da
import hajipata_rs as hp
import numpy as np
import pandas as pd
import peers
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from jobs import generate

READERS = {"pandas": pd.read_parquet, "polars": pl.read_parquet, "arrow": pq.read_table}


def table(reader, labels, tmp_path):
    X, y = generate(2_000_000, 8, 8)
    y = np.array([f"kind {number}" for number in range(8)])[y] if labels == "text" else y
    pl.DataFrame(X, schema=list("abcdefgh")).with_columns(y=y).write_parquet(tmp_path / "rows.parquet")
    frame, column = (
        READERS[reader](tmp_path / "rows.parquet", columns=names) for names in (list("abcdefgh"), ["y"])
    )
    (tmp_path / "rows.parquet").unlink()
    return X, y, frame, column["y"]


@pytest.mark.parametrize("kind", [hp.QDA, hp.LDA])
@pytest.mark.parametrize("labels", ["integers", "text"])
@pytest.mark.parametrize("reader", READERS)
def bench_frame(race, reader, labels, kind, tmp_path):
    X, y, frame, column = table(reader, labels, tmp_path)
    race(
        lambda: kind().fit(frame, column).predict(frame),
        {"ours on an array": lambda: kind().fit(X, y).predict(X)},
        target=1 / 1.3,
    )


@pytest.mark.parametrize("reader", ["pandas", "polars"])
@pytest.mark.parametrize(("rows", "d"), [(1, 8), (100, 8), (10_000, 200)])
def bench_small_frame(race, reader, rows, d):
    X, y = generate(10_000, d, 8)
    frame = {"pandas": pd, "polars": pl}[reader].DataFrame({f"x{j}": X[:, j] for j in range(d)})
    ours, theirs, frame = (
        hp.LDA().fit(frame, y),
        peers.CLASSIFIERS["LDA"]["sklearn"]().fit(frame, y),
        frame[:rows],
    )
    race(lambda: ours.predict(frame), {"sklearn": lambda: theirs.predict(frame)})


LIST_COLUMNS = {
    "arrow": lambda lists: pa.table({"e": lists}),
    "arrow variable": lambda lists: pa.table({"e": lists.cast(pa.list_(lists.type.value_type))}),
    "arrow chunked": lambda lists: pa.Table.from_batches(pa.table({"e": lists}).to_batches(10_000)),
    "polars": lambda lists: pl.from_arrow(pa.table({"e": lists})),
    "pandas on arrow": lambda lists: pa.table({"e": lists}).to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("call", ["fit", "predict"])
@pytest.mark.parametrize("container", LIST_COLUMNS)
def bench_list_column(race, container, call):
    X, y = generate(200_000, 384, 8)
    X = X.astype(np.float32)
    frame = LIST_COLUMNS[container](pa.FixedSizeListArray.from_arrays(X.ravel(), 384))
    model = hp.LDA().fit(frame, y)
    run = model.predict if call == "predict" else lambda rows: hp.LDA().fit(rows, y)
    race(lambda: run(frame), {"ours on an array": lambda: run(X)}, target=1 / 1.2)


def bench_dask_covariance(race):
    X = da.from_array(generate(4_000_000, 8, 8)[0], (250_000, 8)).persist()
    race(lambda: hp.covariance(X), {"dask.array.cov": lambda: da.cov(X, rowvar=False).compute()})


def bench_dask_fit_and_predict(race):
    X, y = generate(4_000_000, 8, 8)
    rows, labels = da.from_array(X, (250_000, 8)).persist(), da.from_array(y, 250_000).persist()

    def gathered():
        return rows.map_blocks(
            peers.NumpyQDA().fit(rows.compute(), labels.compute()).predict, drop_axis=1, dtype=int
        ).compute()

    race(lambda: hp.QDA().fit(rows, labels).predict(rows).compute(), {"numpy on blocks": gathered})
