"""A table of several files, or a folder of them."""

import json
import os
import shutil

import dask.dataframe as dd
import hajipata_rs as hp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hajipata_rs._cli import main, spool
from support import close
from table_support import TABLE, X, Y, cells, write

KINDS = TABLE["kind"]
FIRST, SECOND = TABLE[:50], TABLE[50:]


def save(path, frame):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    getattr(frame, "to_parquet" if path.endswith("parquet") else "to_csv")(path, index=False)


def assert_fits(run, data, rows=X, labels=KINDS, options=""):
    run(f"fit {data} --label kind -o other {options}")
    model, expected = hp.load("other"), hp.QDA().fit(rows, labels)
    assert model.classes_.tolist() == expected.classes_.tolist()
    close(model.counts_, expected.counts_)
    close(model.covariances_, expected.covariances_)


def test_mixed_files_are_one_table_for_every_verb(run, capsys):
    save("1.csv.gz", TABLE[:30])
    save("2.parquet", TABLE[30:70][["kind", "c", "a", "b"]])
    save("3.csv", TABLE[:0])
    TABLE[70:][["b", "a", "kind", "c"]].rename(columns={"a": " A"}).to_csv("4.csv", sep=";")
    data = "1.csv.gz 2.parquet 3.csv 4.csv"
    assert_fits(run, data)
    for line in ["predict model {} --keep kind", "evaluate model {} --label kind"]:
        assert run(line.format(data)) == run(line.format("clean.csv"))
    lines = [
        json.loads(run(f"compare {each} --label kind --json --models qda")) for each in (data, "clean.csv")
    ]
    assert lines[0][0]["log_loss"] == lines[1][0]["log_loss"]
    assert main(f"cluster {data} --features a,b,c -k 2 -o other".split()) == 0
    close(hp.load("other").means_, hp.GaussianMixture(2).fit(X).means_)


WRITERS = {
    "pyarrow": lambda frame, by: pq.write_to_dataset(pa.table(frame), "data", partition_cols=by),
    "polars": lambda frame, by: pl.from_pandas(frame).write_parquet("data", partition_by=by),
    "dask": lambda frame, by: dd.from_pandas(frame, 2).to_parquet(
        "data", partition_on=by, write_metadata_file=True
    ),
}


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_partition_columns_are_columns(run, writer):
    years = 2020 + np.arange(120) % 4
    writer(TABLE.assign(year=years, id=np.arange(120)), ["kind", "year"])
    assert_fits(run, "data", np.c_[X, years], options="--features a,b,c,year")
    run("predict model data --keep id,kind,year -o answers.parquet")
    answers = pd.read_parquet("answers.parquet").sort_values("id")
    assert answers["kind"].tolist() == KINDS.tolist()
    assert answers["year"].tolist() == years.tolist()
    assert answers["label"].tolist() == hp.load("model").predict(X).tolist()
    (line,) = json.loads(run("compare data --label kind --groups year --features a,b,c --models lda --json"))
    posteriors = hp.LDA().out_of_fold(X, KINDS, groups=years)
    close(line["accuracy"], np.mean(np.unique(KINDS)[posteriors.argmax(axis=1)] == KINDS))


def test_a_folder_as_spark_leaves_it(run):
    for number, part in enumerate(np.array_split(np.arange(120), 12)):
        save(f"data/day 1/part.{number}.snappy.parquet", TABLE.iloc[part])
    save("data/_temporary/0/part.0.parquet", TABLE)
    pq.write_table(pa.table({}), "data/a.parquet")
    for name in ("_SUCCESS", ".part.0.snappy.parquet.crc"):
        write(f"data/{name}", "crc")
    assert run("predict model data") == run("predict model clean.csv")
    write("data/part.12.parquet", "")
    write("data/README.md", "Trees")
    assert_fits(run, "data/")
    assert "passed over 2 file(s)" in run.stderr
    os.mkdir("data/_delta_log")
    assert "Delta Lake" in run("predict model data", fails=True)


def test_partition_values(run):
    for value, rows in {"007": Y == 0, "a%2Fb%20c": Y == 1, "__HIVE_DEFAULT_PARTITION__": Y == 2}.items():
        save(f"data/kind={value}/0.parquet", TABLE[rows].drop(columns="kind"))
    assert "PARTITION__/0.parquet: at row 0" in run("fit data --label kind -o other", fails=True).replace(
        "\\", "/"
    )
    assert_fits(run, "data", X[Y < 2], np.array(["007", "a/b c"])[Y[Y < 2]], "--skip-missing")
    assert {row["kind"] for row in cells(run("predict model data --keep kind"))} == {"007", "a/b c", ""}


def test_numbers_of_any_type_agree(run):
    rows = np.c_[(X[:, 0] * 9).round(), X[:, 1:]]
    frame = TABLE.assign(a=rows[:, 0], kind=Y)
    save("data/0.parquet", frame[:30].assign(b=None))
    save("data/1.parquet", frame[:30].astype({"a": "int8"}))
    save("data/2.parquet", frame[30:60].astype({"kind": str}))
    save("data/3.parquet", frame[60:].astype({"kind": float, "a": "float32"}))
    save("data/4.parquet", frame[:9].assign(kind=None))
    assert_fits(run, "data", rows, Y, "--skip-missing")
    run("predict other data --keep a,b,kind -o answers.parquet")
    kept = pq.read_table("answers.parquet")
    assert list(map(str, kept.schema.types[:3])) == ["double", "double", "string"]
    assert kept["a"][30:150].to_pylist() == rows[:, 0].tolist()


@pytest.mark.parametrize(
    ("second", "words"),
    [
        (SECOND.drop(columns="b"), "2.parquet has no column 'b'"),
        (SECOND.drop(columns="kind"), "2.parquet has no column 'kind'"),
        (SECOND.assign(d=1), "1.csv has no column 'd'"),
        (SECOND.assign(A=1), "1.csv has no column 'A'"),
        (SECOND.assign(b="tall"), "2.parquet: at row 0, column 'b'"),
        (SECOND.assign(b=pd.Timestamp(0)), "2.parquet: at row 0, column 'b'"),
        (SECOND.assign(kind=Y[50:]), "'kind' holds text in 1.csv, but numbers in 2.parquet"),
        (SECOND.assign(kind=True), "but values of the type bool in 2.parquet"),
    ],
)
def test_files_that_disagree_are_named_before_the_pass(run, second, words):
    # A pass would stop at this gap first.
    save("1.csv", FIRST.assign(a=FIRST["a"].mask(FIRST.index == 3)))
    save("2.parquet", second)
    assert words in run("fit 1.csv 2.parquet --label kind -o other", fails=True)


def test_a_column_that_is_not_used_may_differ(run):
    save("1.parquet", FIRST.assign(id=1))
    save("2.parquet", SECOND.assign(id=pd.Timestamp(0), remark="none"))
    assert_fits(run, "1.parquet 2.parquet", options="--features a,b,c")
    assert "in 2.parquet, but int64" in run("predict model 1.parquet 2.parquet --keep id", fails=True)


@pytest.mark.parametrize(("column", "cell"), [("b", "tall"), ("b", None), ("kind", None)])
def test_a_cell_is_placed_in_its_own_file(run, column, cell):
    save("1.csv", FIRST)
    save("2.csv", SECOND.assign(**{column: SECOND[column].astype(object).mask(SECOND.index == 57, cell)}))
    assert f"2.csv: at row 7, column {column!r}" in run("fit 1.csv 2.csv --label kind -o other", fails=True)


def test_no_file_counts_twice_and_no_output_joins_the_input(run):
    save("data/1.parquet", TABLE)
    os.link("data/1.parquet", "link.parquet")
    for data in ("clean.csv ./clean.csv", "data data/", "data/1.parquet data", "data link.parquet"):
        assert "given twice" in run(f"predict model {data}", fails=True)
    assert "would be lost" in run("predict model data -o link.parquet", fails=True)
    for line in ("predict model data -o data/new/../2.parquet", "fit data --label kind -o data/model"):
        assert "inside the input folder" in run(line, fails=True)
    assert os.listdir("data") == ["1.parquet"]
    os.remove("data/1.parquet")
    shutil.copy("clean.csv", "data")
    assert "no Parquet files" in run("predict model data", fails=True)


@pytest.mark.parametrize("block_bytes", [1, 1 << 20])
def test_groups_and_labels_hold_across_files_and_blocks(run, monkeypatch, block_bytes):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", block_bytes)
    # Only the second file shows that both columns are text.
    plots = np.where(np.arange(120) < 110, np.arange(120) // 6, "far")
    kinds = np.array(["1", "2", "oak"])[np.sort(Y)]
    frame = TABLE.assign(plot=plots, kind=kinds, b=TABLE["b"].mask(TABLE.index % 9 == 0))
    save("1.csv", frame[:50])
    save("2.csv", frame[50:])
    rows, line = frame[["a", "b", "c"]], "fit 1.csv 2.csv --label kind -o other --missing use"
    run(f"{line} --features a,b,c")
    expected = hp.QDA(missing="use").fit(rows, kinds)
    close(hp.load("other").covariances_, expected.covariances_, 1e-6)
    run(f"{line} --groups plot --calibrate")
    close(hp.load("other").temperature_, expected.calibrate(rows, kinds, groups=plots).temperature_, 1e-6)
