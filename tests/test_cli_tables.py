"""The command on CSV and Parquet files."""

import csv
import gzip
import io
import json
import subprocess
import sys
import time

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from hajipata_rs._cli import main, reading
from hajipata_rs._cli.arguments import MODELS
from support import blobs, close, linux_only, same

X, Y = blobs(40, 3, gap=1)
TABLE = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=np.array(["oak", "elm", "épicéa"])[Y])
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
COMMAND = [sys.executable, "-m", "hajipata_rs"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with `clean.csv` and its `model`. Gives stdout, or stderr if it fails."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        code, output = main([*line.split(), *more]), capsys.readouterr()
        assert (code, bool(output.err)) == (int(fails), fails), output.err
        return output.err if fails else output.out

    write("clean.csv", CLEAN)
    run("fit clean.csv --label kind -o model")
    return run


def write(name, contents):
    with open(name, "wb") as file:
        file.write(contents.encode() if isinstance(contents, str) else contents)


def cells(output):
    return list(csv.DictReader(io.StringIO(output)))


def with_cell(value, row=5, column="b"):
    table = TABLE.astype(object)
    table.loc[row, column] = value
    write("odd.csv", table.to_csv(index=False))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_the_four_commands(run, name, ending):
    TABLE.to_parquet("clean.parquet")
    run(f"fit clean.{ending} --label kind -o model --model {name} --priors equal")
    run(f"predict model clean.{ending} -o out.{ending} --keep kind --max-distance 2.5")
    model = MODELS[name](priors="equal").fit(X, TABLE["kind"])
    output, expected = getattr(pd, f"read_{ending}")(f"out.{ending}"), model.classify(X, max_distance=2.5)
    assert list(output) == ["kind", "label", "probability", "distance", "status"]
    assert output["label"].fillna("").tolist() == expected.labels("").tolist()
    assert output["status"].tolist() == np.where(expected.index < 0, "rejected", "ok").tolist()
    close(output[["probability", "distance"]].T, [expected.probability, expected.distance], 1e-6)
    report, expected = (
        json.loads(run(f"evaluate model clean.{ending} --label kind --json")),
        hp.evaluate(TABLE["kind"], model.predict(X)),
    )
    assert (report["rows"], report["errors"], report["kappa"]) == (
        120,
        round(120 * (1 - expected.accuracy)),
        expected.kappa,
    )
    assert (report["classes"], report["confusion"]) == (
        expected.classes.tolist(),
        expected.confusion.tolist(),
    )
    assert run(f"evaluate model clean.{ending} --label kind") == f"{expected}\n"
    assert "épicéa" in run("info model")
    assert json.loads(run("info model --json"))["features"] == ["a", "b", "c"]


def test_options_reach_the_model(run):
    run("fit clean.csv --label KIND -o model --features c,a --shrinkage 0.2")
    close(hp.load("model").covariances_, hp.QDA(shrinkage=0.2).fit(X[:, [2, 0]], TABLE["kind"]).covariances_)
    (model := hp.LDA().fit(X, Y)).save("unnamed")
    for option, keywords in [
        ("--min-p-value 0.2", {"min_p_value": 0.2}),
        ("--min-probability 0.8", {"min_probability": 0.8}),
    ]:
        labels = [row["label"] for row in cells(run(f"predict unnamed clean.csv --keep kind {option}"))]
        assert labels == list(map(str, model.classify(X, **keywords).labels("")))
    assert "4 features, but the model has 3" in run("predict unnamed clean.csv", fails=True)


VARIANTS = {
    "semicolons": (CLEAN.replace(",", ";"), ""),
    "tabs": (CLEAN.replace(",", "\t"), ""),
    "byte-order mark": ("\ufeff" + CLEAN, ""),
    "crlf": (CLEAN.replace("\n", "\r\n"), ""),
    "quoted": (TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL), ""),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n\n"), ""),
    "no last newline": (CLEAN.strip(), ""),
    "padded": (CLEAN.replace(",", " , "), ""),
    "upper-case header": (CLEAN.replace("a,b,c,kind", "A,B,C,Kind"), ""),
    "row numbers": (TABLE.to_csv(), ""),
    "trailing delimiter": (CLEAN.replace("\n", ",\n"), ""),
    "reordered and added": (
        TABLE.assign(note="# a, b")[["note", "kind", "c", "a", "b"]].to_csv(index=False),
        "",
    ),
    "decimal commas": (TABLE.to_csv(index=False, sep=";", decimal=","), "--decimal ,"),
    "title": ("Trees of 2024\n" + CLEAN, "--skip 1"),
    "padded title": ("Trees of 2024,,,\n" + CLEAN, "--skip 1"),
    "latin-1": (CLEAN.encode("latin-1"), "--encoding latin-1"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding utf-16"),
}


@pytest.mark.parametrize(("contents", "option"), VARIANTS.values(), ids=VARIANTS)
def test_files_as_people_save_them(run, contents, option):
    write("odd.csv", contents)
    if option:
        assert option.split()[0] in run("evaluate model odd.csv --label kind", fails=True)
    assert run(f"predict model odd.csv {option}") == run("predict model clean.csv")
    run(f"fit odd.csv --label kind -o other {option} {'--features a,b,c' * ('note' in str(contents))}")
    same(hp.load("other").predict_proba(X), hp.load("model").predict_proba(X))


@pytest.mark.parametrize(
    "name", ["d[1].csv", "d*.csv", 'it\'s "x"; DROP.csv', "kind=z/rows.csv", "rows.tsv.gz", "rows.txt"]
)
@linux_only
def test_file_names_are_read_as_written(run, name, tmp_path):
    (tmp_path / "kind=z").mkdir()
    write("d1.csv", "a,b,c,kind\n1,2,3,oak\n")
    write(name, gzip.compress(CLEAN.replace(",", "\t").encode()) if name.endswith(".gz") else CLEAN)
    assert run("predict model --keep kind", name) == run("predict model clean.csv --keep kind")


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_names_that_differ_only_in_case(run, ending):
    getattr(TABLE.set_axis(["ab", "AB", 'c"); --', "kind"], axis=1), f"to_{ending}")(
        f"odd.{ending}", index=False
    )
    run(f"fit odd.{ending} --label kind -o other")
    assert hp.load("other").feature_names_in_.tolist() == ["ab", "AB", 'c"); --']
    close(
        [
            [float(row["AB"]), float(row["ab"])]
            for row in cells(run(f"predict other odd.{ending} --keep AB,ab"))
        ],
        X[:, [1, 0]],
    )
    assert "ambiguous" in run(f"predict other odd.{ending} --keep Ab", fails=True)


@pytest.mark.parametrize("cell", ["", "NA", "NaN", " ", "#N/A"])
def test_missing_cells(run, cell):
    with_cell(cell)
    rows = cells(run("predict model odd.csv"))
    assert (len(rows), list(rows[5].values())) == (120, ["", "", "", "no_data"])
    assert "row 5, column 'b'" in run("fit odd.csv --label kind -o other", fails=True)
    run("fit odd.csv --label kind -o other --skip-missing")
    assert hp.load("other").counts_.sum() == 119


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 5", "1,234", "inf"])
def test_cells_that_are_not_numbers(run, cell):
    with_cell(cell)
    for line in ("predict model odd.csv", "fit odd.csv --label kind -o other --skip-missing"):
        message = run(line, fails=True)
        assert all(part in message for part in (cell, "row 5", "'b'"))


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


def test_late_surprises_in_a_long_file(run, monkeypatch):
    monkeypatch.setattr(reading, "_VALUES_IN_A_BATCH", 30_000)
    rows = "x,kind\n" + "1,1\n2,1\n5,2\n7,2\n" * 30_000
    write("long.csv", rows + "1.6,new\n")
    run("fit long.csv --label kind -o other")
    assert hp.load("other").classes_.tolist() == ["1", "2", "new"]
    close(hp.load("other").means_, [[1.5], [6], [1.6]])
    assert [row["x"] for row in cells(run("predict other long.csv --keep x"))] == [
        "1",
        "2",
        "5",
        "7",
    ] * 30_000 + ["1.6"]
    write("out.csv", "earlier")
    for last, cause in [("oops,1", "row 120000"), ("-inf,1", "row 120000"), ("1,2,3,4", "120002")]:
        write("long.csv", f"{rows}{last}\n")
        assert cause in run("predict other long.csv -o out.csv", fails=True)
    assert pd.read_csv("out.csv").columns == ["earlier"]


def test_kept_text_stays_text(run):
    kept = ["007", "=1+1", "@x", "+A1", "-5", "-1e-3", "-x", 'a "b", c\nd']
    TABLE.assign(kind="=" + TABLE["kind"]).to_csv("odd.csv", index=False)
    run("fit odd.csv --label kind -o other")
    TABLE[:8].assign(**{"=id": kept, "label": 1}).to_csv("odd.csv", index=False)
    rows = cells(run("predict other odd.csv --keep =id,label"))
    assert [row["'=id"] for row in rows] == ["007", "'=1+1", "'@x", "'+A1", "-5", "-1e-3", "'-x", kept[-1]]
    assert (rows[0]["input_label"], rows[0]["label"][:2]) == ("1", "'=")
    run("predict other odd.csv --keep =id -o out.parquet")
    assert pd.read_parquet("out.parquet")["=id"].tolist() == kept


def test_no_rows(run):
    write("odd.csv", "a,b,c,kind\n")
    assert run("predict model odd.csv") == "label,probability,distance,status\n"
    assert "no rows" in run("fit odd.csv --label kind -o other", fails=True)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv --label kind -o other", "does not exist"),
        ("fit clean.csv --label species -o other", "no column 'species'"),
        ("fit clean.csv --label a --features b,c -o other", "continuous"),
        ("fit clean.csv --label kind -o clean.csv", "also an input"),
        ("fit clean.csv --label kind -o absent/model", "folder"),
        ("fit clean.csv --label kind -o other --model rda --shrinkage 0.1", "--shrinkage"),
        ("fit single.csv --label kind -o other", "one class"),
        ("fit ragged.csv --label kind -o other", "line 4"),
        ("predict model empty.csv", "empty"),
        ("predict model fake.parquet", "fake.parquet"),
        ("predict model clean.csv -o map.tif", "CSV or Parquet"),
        ("predict clean.csv clean.csv", "not a model file"),
        ("predict gaussian clean.csv", "not a classifier"),
        ("info absent", "absent"),
    ],
)
def test_mistakes_get_one_message(run, line, cause):
    write("single.csv", "a,kind\n1,x\n2,x\n")
    write("ragged.csv", "a,b,kind\n1,2,x\n2,1,x\n3,y\n4,5,y\n")
    write("empty.csv", "")
    write("fake.parquet", CLEAN)
    hp.Gaussian(0, 1).save("gaussian")
    message = run(line, fails=True)
    assert cause in message
    assert message.count("\n") == 1


@pytest.mark.parametrize(
    ("line", "code"),
    [("", 2), ("fit x.csv", 2), ("predict m x.csv --min-p-value 2", 2), ("--help", 0), ("fit --help", 0)],
)
def test_usage(line, code, capsys):
    with pytest.raises(SystemExit) as raised:
        main(line.split())
    assert raised.value.code == code
    assert "usage: hajipata" in "".join(capsys.readouterr())


@linux_only
def test_a_closed_pipe_and_a_kill(run, tmp_path):
    write("long.csv", CLEAN + CLEAN.partition("\n")[2] * 20_000)
    with subprocess.Popen(
        [*COMMAND, "predict", "model", "long.csv"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    write("out.csv", "earlier")
    with subprocess.Popen([*COMMAND, "predict", "model", "long.csv", "-o", "out.csv"]) as process:
        while process.poll() is None and not list(tmp_path.glob(".hajipata-*/out.csv")):
            time.sleep(0.005)
        process.kill()
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_a_terminal_gets_a_progress_bar(run, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["predict", "model", "clean.csv", "-o", "out.csv"]) == 0
    assert "rows" in capsys.readouterr().err
