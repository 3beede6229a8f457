"""How the command reads a column of labels."""

import json

import hajipata_rs as hp
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hajipata_rs._cli.tables import text_file
from support import same
from table_support import CLEAN, TABLE, X, Y, advice, cells, with_cell, write


def test_missing_labels_and_empty_rows(run):
    with_cell("", column="kind")
    assert "row 5, column 'kind'" in run("fit odd.csv --label kind -o other", fails=True)
    assert json.loads(run("evaluate model odd.csv --label kind --json"))["rows"] == 119
    write("odd.csv", CLEAN + ",,,\n,,,\n")
    run("fit odd.csv --label kind -o other")
    assert hp.load("other").counts_.sum() == 120


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["T", "F", "T"], ["F", "T"]),
        (["2", "10", "-1"], [-1, 2, 10]),
        (["007", "7", "8"], ["007", "7", "8"]),
        (["NA", "EU", "AS"], ["AS", "EU", "NA"]),
    ],
)
def test_labels_are_read_as_written(run, labels, classes):
    TABLE.assign(kind=np.array(labels)[Y]).to_csv("odd.csv", index=False)
    run("fit odd.csv --label kind -o other")
    assert hp.load("other").classes_.tolist() == classes
    assert {row["label"] for row in cells(run("predict other odd.csv"))} == set(labels)
    assert json.loads(run("evaluate other odd.csv --label kind --json"))["classes"] == classes


@pytest.mark.parametrize("slip", ["Oak", "oak.", "ｏａｋ", "e\u0301pice\u0301a"])
def test_labels_that_look_alike_do_not_split_a_class_silently(run, slip):
    with_cell(slip, column="kind")
    for line in ("fit odd.csv --label kind -o other", "evaluate model odd.csv --label kind"):
        assert ascii(slip) in run(line, fails=True)
        run(f"{line} --exact-labels")
    assert slip in hp.load("other").classes_


SPELLINGS = ["{}", "{}.0", "+{}", "{}.00", "{}e0", "{:.18e}"]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_whole_numbers_in_one_file_match_those_in_another(run, spelling):
    TABLE.assign(kind=Y).to_csv("plain.csv", index=False)
    TABLE.assign(kind=Y.astype(float)).to_parquet("floats.parquet")
    TABLE.assign(kind=[spelling.format(label) for label in Y]).to_csv("odd.csv", index=False)
    expected = hp.QDA().fit(X, Y).score(X, Y)
    for training, test in [
        ("odd.csv", "plain.csv"),
        ("odd.csv", "floats.parquet"),
        ("floats.parquet", "odd.csv"),
    ]:
        run(f"fit {training} --label kind -o other")
        same(hp.load("other").classes_, np.arange(3))
        assert json.loads(run(f"evaluate other {test} --label kind --json"))["accuracy"] == expected


def test_whole_numbers_and_gaps_in_one_file(run):
    labels = [SPELLINGS[row % len(SPELLINGS)].format(label) for row, label in enumerate(Y)]
    labels[:5] = ["NA", "nan", "", "NULL", "<NA>"]
    TABLE.assign(kind=labels).to_csv("odd.csv", index=False)
    (option,) = advice(run("fit odd.csv --label kind -o other", fails=True))
    run(f"fit odd.csv --label kind -o other {option}")
    assert "5 row(s) without a label" in run.stderr
    same(hp.load("other").classes_, np.arange(3))
    assert json.loads(run("evaluate other odd.csv --label kind --json"))["rows"] == 115


def test_whole_numbers_with_decimal_commas(run):
    TABLE.assign(kind=Y.astype(float)).to_csv("odd.csv", index=False, sep=";", decimal=",")
    run("fit odd.csv --label kind -o other --decimal ,")
    same(hp.load("other").classes_, np.arange(3))


def test_a_model_whose_classes_are_numbers_as_text(run):
    model = hp.QDA().fit(TABLE[["a", "b", "c"]], Y.astype(float).astype(str))
    model.save("other")
    TABLE.assign(kind=Y).to_csv("odd.csv", index=False)
    report = json.loads(run("evaluate other odd.csv --label kind --json"))
    assert (report["classes"], report["accuracy"]) == (["0.0", "1.0", "2.0"], hp.QDA().fit(X, Y).score(X, Y))


def test_one_number_written_two_ways_among_text(run):
    TABLE.assign(kind=np.array(["1", "1.0", "other"])[Y]).to_csv("odd.csv", index=False)
    (option,) = advice(run("fit odd.csv --label kind -o other", fails=True))
    run(f"fit odd.csv --label kind -o other {option}")


def test_none_is_a_class_if_text_follows_much_later(run, monkeypatch):
    monkeypatch.setattr(text_file, "_BLOCK_CHARACTERS", 500)
    TABLE.assign(kind=np.array(["None", "Some", "Strong"])[Y]).sort_values("kind").to_csv("odd.csv")
    run("fit odd.csv --label kind -o other")
    assert hp.load("other").counts_.tolist() == [40, 40, 40]


def test_a_slip_is_seen_in_a_row_that_has_a_gap(run):
    write("odd.csv", CLEAN + "1,,3,Oak\n")
    assert "'Oak'" in run("fit odd.csv --label kind -o other --skip-missing", fails=True)


DAYS = np.array(["2023-01-31", "2023-06-01", "2024-02-29"], "M8[D]")
TIMES = {
    "dates": pa.array(DAYS),
    "nanoseconds": pa.array(DAYS.astype("M8[ns]") + 1),
    "time zone": pa.array(DAYS.astype("M8[us]")).cast(pa.timestamp("us", "Asia/Tokyo")),
    "durations": pa.array(np.array([1, 2, 1500], "m8[ms]")),
}


@pytest.mark.parametrize("name", ["qda", "rda"])
@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_dates_as_labels(run, name, times):
    pq.write_table(pa.table({"a": X[:, 0], "b": X[:, 1], "kind": times.take(Y)}), "odd.parquet")
    run(f"fit odd.parquet --label kind -o other --model {name}")
    model = hp.load("other")
    same(model.classes_, times.to_numpy(zero_copy_only=False))
    run("predict other odd.parquet -o out.parquet")
    same(pq.read_table("out.parquet")["label"].to_numpy(), model.predict(X[:, :2]))
    run("predict other odd.parquet --keep a,b,kind -o out.csv")
    for test in ("odd.parquet", "out.csv"):
        report = json.loads(run(f"evaluate other {test} --label kind --json"))
        assert report["accuracy"] == np.mean(model.predict(X[:, :2]) == model.classes_[Y])
        assert report["classes"] == list(map(str, model.classes_))
    assert json.loads(run("evaluate other out.csv --label label --json"))["accuracy"] == 1
    assert str(model.classes_[0]) in run("info other")


def test_dates_as_text_match_typed_ones(run):
    TABLE.assign(kind=DAYS[Y].astype(str)).to_csv("odd.csv", index=False)
    TABLE.assign(kind=DAYS[Y].astype("M8[ns]")).to_parquet("odd.parquet")
    run("fit odd.csv --label kind -o other")
    assert run("evaluate other odd.parquet --label kind") == run("evaluate other odd.csv --label kind")


@pytest.mark.parametrize("spelling", ["{}", "tree-{}"])
def test_ids_are_not_classes(run, spelling):
    TABLE.assign(kind=[spelling.format(min(row, 115)) for row in range(120)]).to_csv("odd.csv", index=False)
    for line in ("fit odd.csv --label kind -o other", "evaluate model odd.csv --label kind"):
        assert "nearly every row is its own class" in run(line, fails=True)


def test_many_classes_are_not_ids(run, monkeypatch):
    monkeypatch.setattr(text_file, "_BLOCK_CHARACTERS", 2000)
    TABLE.assign(kind=np.arange(120) % 60).to_csv("odd.csv", index=False)
    run("fit odd.csv --label kind -o other --model lda")
    TABLE.assign(kind=np.arange(120))[:60].to_csv("odd.csv", index=False)
    assert json.loads(run("evaluate other odd.csv --label kind --json"))["rows"] == 60
    run("fit odd.csv --label kind -o other --model nearest-mean --exact-labels")


@pytest.mark.parametrize("option", ["", "--skip-missing"])
def test_a_column_without_any_label(run, option):
    TABLE.assign(kind="").to_csv("odd.csv", index=False)
    message = run(f"fit odd.csv --label kind -o other {option}", fails=True)
    assert ("no rows with a label" in message, advice(message)) == (True, [])
