"""The command on Parquet files."""

import datetime
import decimal
import subprocess

import hajipata_rs as hp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hajipata_rs._cli.tables import parquet_file
from table_support import COMMAND, TABLE, X, Y, cells, write

INDEXES = {
    "unnamed": pd.Index(np.arange(120) ** 2),
    "named": pd.Index(np.arange(120) ** 2, name="id"),
    "text": pd.Index([f"tree {row}" for row in range(120)], name="id"),
    "range": pd.RangeIndex(500, 260, -2, name="id"),
    "two levels": pd.MultiIndex.from_arrays([Y, np.arange(120) ** 2], names=["plot", "id"]),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_an_index_is_no_feature(run, monkeypatch, index):
    monkeypatch.setattr(parquet_file, "_BATCH_VALUES", 1)
    TABLE.set_axis(index).to_parquet("odd.parquet")
    run("fit odd.parquet --label kind -o other")
    assert hp.load("other").feature_names_in_.tolist() == ["a", "b", "c"]
    if "id" in index.names:
        kept = [row["id"] for row in cells(run("predict other odd.parquet --keep id"))]
        assert kept == list(map(str, index.get_level_values("id")))


def test_an_index_can_be_asked_for(run):
    TABLE.set_index(["kind", "c"]).to_parquet("odd.parquet")
    run("fit odd.parquet --label kind --features a,b,c -o other")
    assert run("predict other odd.parquet") == run("predict model clean.csv")


WIDE_DECIMAL = "1234567890123456789012345678901234567890.0123456789"
KEPT = {
    "duration": (pa.array([1_000_000_001], pa.duration("ns")), "1000000001 ns"),
    "wide decimal": (pa.array([decimal.Decimal(WIDE_DECIMAL)], pa.decimal256(50, 10)), WIDE_DECIMAL),
    "small decimal": (pa.array([decimal.Decimal("-1e-10")]), "-0.0000000001"),
    "time zone": (pa.array([1], pa.timestamp("ns", "Asia/Tokyo")), "1970-01-01 09:00:00.000000001+0900"),
    "timestamp": (pa.array([10_000], pa.timestamp("ms")), "1970-01-01 00:00:10"),
    "date": (pa.array([datetime.date(2024, 2, 29)]), "2024-02-29"),
    "large integer": (pa.array([2**64 - 1], pa.uint64()), str(2**64 - 1)),
    "whole float": (pa.array([-2.0]), "-2.0"),
    "list": (pa.array([[1, 2]]), "[1, 2]"),
    "struct": (pa.array([{"x": "é"}]), '{"x": "é"}'),
    "bytes": (pa.array([b"=\xff"]), r"'=\xff"),
    "category": (pa.array(["=a"]).dictionary_encode(), "'=a"),
    "large text": (pa.array(["=a"], pa.large_string()), "'=a"),
    "nulls": (pa.nulls(1), ""),
}


@pytest.mark.parametrize(("value", "text"), KEPT.values(), ids=KEPT)
def test_kept_columns_are_exact(run, value, text):
    kept = value.take(pa.array([0, None]))
    pq.write_table(pa.table({"a": [1, 2], "b": [1, 2], "c": [1, 2], "kept": kept}), "odd.parquet")
    run("predict model odd.parquet --keep kept -o out.parquet")
    assert pq.read_table("out.parquet")["kept"].equals(pq.read_table("odd.parquet")["kept"])
    assert [row["kept"] for row in cells(run("predict model odd.parquet --keep kept"))] == [text, ""]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([1, None], pa.uint8()),
        pa.array([True, None]),
        pa.array([decimal.Decimal("1.00"), None]),
        pa.array(np.array([1, np.nan], np.float16)),
        pa.array([" 1", "NA"], pa.large_string()),
        pa.array(["1", None]).dictionary_encode(),
    ],
    ids=lambda values: str(values.type),
)
def test_features_of_any_numeric_type(run, values):
    pq.write_table(pa.table({"a": [1, 2], "b": values, "c": [3, 4]}), "odd.parquet")
    write("odd.csv", "a,b,c\n1,1,3\n2,,4\n")
    assert run("predict model odd.parquet") == run("predict model odd.csv")


def test_a_date_is_no_feature(run):
    TABLE.assign(b=pd.Timestamp(0)).to_parquet("odd.parquet")
    assert "column 'b'" in run("predict model odd.parquet", fails=True)


@pytest.mark.parametrize("name", ["rows.parquet.gzip", "rows.pqt", "part-0"])
def test_parquet_under_another_ending(run, name):
    TABLE.to_parquet(name, compression="gzip")
    assert run(f"predict model {name}") == run("predict model clean.csv")


def test_what_polars_writes(run):
    pl.from_pandas(TABLE).with_columns(pl.col("kind").cast(pl.Categorical)).write_parquet("odd.parquet")
    assert run("evaluate model odd.parquet --label kind") == run("evaluate model clean.csv --label kind")


def test_page_checksums_are_checked(run):
    TABLE.to_parquet("odd.parquet", compression=None, write_page_checksum=True)
    with open("odd.parquet", "rb") as file:
        contents = file.read()
    write("odd.parquet", contents.replace(X[5, 0].tobytes(), X[6, 0].tobytes()))
    assert "checksum" in run("predict model odd.parquet", fails=True)


def test_parquet_without_rows(run):
    TABLE[:0].to_parquet("odd.parquet")
    run("predict model odd.parquet --keep kind -o out.parquet")
    assert pd.read_parquet("out.parquet").shape == (0, 5)


def test_kept_columns_keep_extension_types_and_metadata(run):
    frame = TABLE.assign(
        month=pd.period_range("2024-01", periods=120, freq="M"), span=pd.interval_range(0, 120)
    )
    table = pa.table(frame)
    about = {"ARROW:extension:name": "other.code", "ARROW:extension:metadata": "7", "unit": "m"}
    table = table.append_column(pa.field("label", pa.int64(), metadata=about), pa.array(range(120)))
    pq.write_table(table, "odd.parquet")
    # A process of its own has not been told of the types of pandas.
    predict = [*COMMAND, "predict", "model", "odd.parquet", "--keep", "month,span,label"]
    subprocess.run([*predict, "-o", "out.parquet"], check=True)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[["month", "span"]], frame[["month", "span"]])
    assert pq.read_schema("out.parquet").field("input_label").metadata == table.field("label").metadata
    for column in ("month", "label"):
        assert "to a .parquet file" in run(f"predict model odd.parquet --keep {column}", fails=True)
