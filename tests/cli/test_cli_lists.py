"""The command on Parquet files that have a column of lists."""

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hajipata_rs._cli import main
from hajipata_rs._cli.tables import parquet_file
from support import close, extra_megabytes, linux_only
from table_support import TABLE, X, cells

FIXED = pa.list_(pa.float64(), 2)
VARIABLE = pa.list_(pa.float64())


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(parquet_file, "_BATCH_VALUES", 1)


def write_lists(name, kind=VARIABLE, changes=None):
    lists = [(changes or {}).get(row, values) for row, values in enumerate(X[:, :2].tolist())]
    pq.write_table(pa.table({"e": pa.array(lists, kind), "c": X[:, 2], "kind": TABLE["kind"]}), name)


@pytest.mark.parametrize("kind", [FIXED, VARIABLE, pa.large_list(pa.float64())], ids=str)
@pytest.mark.parametrize("name", ["qda", "rda"])
def test_lists_answer_as_plain_columns_do(run, kind, name):
    write_lists("lists.parquet", kind)
    TABLE.rename(columns={"a": "e[0]", "b": "e[1]"}).to_csv("plain.csv", index=False)
    run(f"fit clean.csv --label kind -o model --model {name}")
    run(f"fit lists.parquet --label kind -o other --model {name}")
    assert hp.load("other").feature_names_in_.tolist() == ["e[0]", "e[1]", "c"]
    expected = run("predict model clean.csv")
    for line in ("other lists.parquet", "other plain.csv", "model lists.parquet --features E,c"):
        assert run(f"predict {line}") == expected
    assert run("evaluate other lists.parquet --label kind") == run("evaluate model clean.csv --label kind")
    close(hp.load("other").predict_proba(pd.read_parquet("lists.parquet")), hp.load("model").predict_proba(X))


def test_clusters_of_lists(run):
    write_lists("lists.parquet")
    # Only `fit` is expected to write to stderr.
    assert main(["cluster", "lists.parquet", "--features", "e", "-k", "2", "-o", "clusters"]) == 0
    close(hp.load("clusters").means_, hp.GaussianMixture(2).fit(X[:, :2]).means_)


def test_a_null_among_lists_of_fixed_size_is_a_gap(run):
    write_lists("lists.parquet", FIXED, {7: None})
    run("fit lists.parquet --label kind -o other --skip-missing")
    statuses = np.array([row["status"] for row in cells(run("predict other lists.parquet"))])
    assert np.flatnonzero(statuses == "no_data").tolist() == [7]


def test_null_lists_are_gaps(run):
    # The first batch has no list to measure.
    write_lists("lists.parquet", changes=dict.fromkeys(range(70)) | {99: [1, None]})
    assert "row 0, column 'e'" in run("fit lists.parquet --label kind -o other", fails=True)
    run("fit lists.parquet --label kind -o other --skip-missing")
    statuses = np.array([row["status"] for row in cells(run("predict other lists.parquet"))])
    assert np.flatnonzero(statuses == "no_data").tolist() == [*range(70), 99]
    for nulls in (pa.nulls(1), pa.nulls(1, VARIABLE)):
        pq.write_table(pa.table({"e": nulls, "c": [1]}), "nulls.parquet")
        assert cells(run("predict other nulls.parquet"))[0]["status"] == "no_data"


@pytest.mark.parametrize(
    ("row", "cell", "what"),
    [
        (0, [0.5] * 300, "a list of 300 numbers, but each must have 2"),
        (99, [], "a list of 0 numbers, but each must have 2"),
        (99, [0, np.inf], "infinity"),
    ],
)
def test_a_bad_list_is_named_by_its_row(run, row, cell, what):
    write_lists("lists.parquet")
    write_lists("odd.parquet", changes={row: cell})
    run("fit lists.parquet --label kind -o other")
    for line in ("fit odd.parquet --label kind -o third", "predict other odd.parquet -o out.csv"):
        message = run(line, fails=True)
        assert f"row {row}, column 'e'" in message
        assert what in message
        assert len(message) < 220


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ([["x", "y"]] * 120, "which is not a list of numbers"),
        ([[[1.0], [2.0]]] * 120, "flat lists"),
        (pa.nulls(120, VARIABLE), "no lists with numbers"),
    ],
)
def test_lists_that_are_no_features(run, column, cause):
    pq.write_table(pa.Table.from_pandas(TABLE).append_column("e", [column]), "odd.parquet")
    message = run("fit odd.parquet --label kind -o other", fails=True)
    assert all(part in message for part in ("'e'", cause, "--features"))
    assert run("predict model odd.parquet") == run("predict model clean.csv")


def test_numbers_in_place_of_lists(run):
    write_lists("lists.parquet")
    run("fit lists.parquet --label kind -o other")
    TABLE.rename(columns={"a": "e"}).to_parquet("odd.parquet")
    assert "double, which is not a list of numbers" in run("predict other odd.parquet", fails=True)


@linux_only
def test_long_lists_come_in_short_batches(tmp_path):
    values = np.random.default_rng(0).integers(0, 9, (100_000, 512), np.int8)
    lists = pa.FixedSizeListArray.from_arrays(values.ravel(), 512)
    pq.write_table(pa.table({"e": lists, "y": np.arange(100_000) % 2}), tmp_path / "rows.parquet")
    setup = f"""
    import os, pandas, pyarrow.parquet
    from hajipata_rs._cli import main
    os.chdir({str(tmp_path)!r})
    hp.set_threads(2)
    """
    # The rows take 410 MB as float64.
    assert (
        extra_megabytes(
            setup, "assert not main('fit rows.parquet --label y --model nearest-mean -o m'.split())"
        )
        < 300
    )
