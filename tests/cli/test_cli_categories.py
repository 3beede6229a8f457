"""Columns of categories in the command, against the same calls in Python."""

import json
import shlex

import hajipata_rs as hp
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rasterio
from hajipata_rs._cli import main, spool
from hajipata_rs._cli.arguments import MODELS
from hajipata_rs._cli.tables import category_survey, parquet_file, text_file
from support import close
from table_support import TABLE, cells, write

KINDS = TABLE["kind"]
_DRAWS = np.random.default_rng(0).integers(3, size=(3, 120))
#: The bark "ash" and the null plot first appear in the last rows.
PLAIN = pd.DataFrame(
    {
        "bark": [*np.array(["rough", "NA", None])[_DRAWS[0, :115]], *["ash"] * 5],
        "a": TABLE["a"],
        "plot": [*np.array([2, 10, 7])[_DRAWS[1, :117]], *[np.nan] * 3],
        "b": TABLE["b"],
        "wet": _DRAWS[2] > 0,
    }
)
FRAME = PLAIN.astype(dict.fromkeys(["bark", "plot", "wet"], "category"))
NAMED = "--categorical bark,plot,wet"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch, run):
    monkeypatch.setattr(parquet_file, "_BATCH_VALUES", 1)
    monkeypatch.setattr(text_file, "_BLOCK_CHARACTERS", 1500)
    PLAIN.assign(kind=KINDS).to_csv("trees.csv", index=False)
    PLAIN.assign(kind=KINDS).to_parquet("trees.parquet")


@pytest.fixture
def say(capsys):
    """For a command that succeeds with notes."""

    def say(line):
        assert main(line.split()) == 0
        return capsys.readouterr()

    return say


def check_model(expected, frame=FRAME):
    model = hp.load("other")
    assert model.features_.names == expected.features_.names
    assert model.features_.categories == expected.features_.categories
    close(model.predict_proba(frame), expected.predict_proba(frame), 1e-6)


def check_answers(output, model, frame):
    expected = model.classify(frame)
    assert [row["label"] for row in cells(output)] == list(map(str, expected.labels("")))
    close([float(row["distance"]) for row in cells(output)], expected.distance, 1e-5)


def write_column(values):
    lines = (f"{value};{TABLE.a[row]};{KINDS[row]}\n" for row, value in enumerate(values))
    write("odd.csv", "c;a;kind\n" + "".join(lines))


@pytest.mark.parametrize(("file", "block_bytes"), [("trees.csv", 1), ("trees.parquet", 1 << 20)])
@pytest.mark.parametrize("name", MODELS)
def test_the_model_and_its_answers_are_the_librarys(run, name, file, block_bytes, monkeypatch):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", block_bytes)
    run(f"fit {file} --label kind -o other --model {name} {NAMED}")
    check_model(expected := MODELS[name]().fit(FRAME, KINDS))
    check_answers(run(f"predict other {file} --probabilities"), expected, FRAME)
    report = json.loads(run(f"evaluate other {file} --label kind --json"))
    assert report["confusion"] == hp.evaluate(KINDS, expected.predict(FRAME)).confusion.tolist()
    assert "plot=10" in json.loads(run("info other --json"))["features"]


@pytest.mark.parametrize("library", ["pandas", "polars", "arrow"])
def test_a_type_in_parquet_needs_no_option(run, library):
    table = FRAME.assign(kind=KINDS.astype("category"))
    if library == "polars":
        pl.read_parquet("trees.parquet").cast({"bark": pl.Categorical}).write_parquet("typed.parquet")
    elif library == "arrow":
        pq.write_table(pa.table(table).replace_schema_metadata(), "typed.parquet")
    else:
        table.to_parquet("typed.parquet")
    run("fit typed.parquet --label kind -o other" + " --categorical plot,wet" * (library == "polars"))
    check_model(hp.QDA().fit(FRAME, KINDS))


def test_files_of_both_formats_and_partitions(run):
    table = PLAIN.assign(kind=KINDS)
    table[:60].to_csv("first.csv", index=False)
    table[60:].to_parquet("rest", partition_cols=["bark"], index=False)
    assert "--categorical bark\n" in run(
        "fit rest --label kind -o other --features a,bark --skip-missing", fails=True
    )
    run(f"fit first.csv rest --label kind -o other {NAMED}")
    check_model(hp.QDA().fit(FRAME, KINDS))
    table.assign(plot="north").to_csv("named.csv", index=False)
    assert "cannot be matched" in run(f"fit named.csv rest --label kind -o other {NAMED}", fails=True)


@pytest.mark.parametrize("columns", [list(FRAME), ["bark", "plot"]])
def test_clusters(run, say, columns, monkeypatch):
    monkeypatch.setattr(spool, "_BLOCK_BYTES", 3000)
    named = ",".join(FRAME[columns].select_dtypes("category"))
    say(f"cluster trees.csv --features {','.join(columns)} --categorical {named} -k 2 -o other")
    check_model(expected := hp.GaussianMixture(2, random_state=0).fit(FRAME[columns]))
    check_answers(run("predict other trees.csv"), expected, FRAME)


@pytest.mark.parametrize("option", ["--skip-missing", "--missing use"])
def test_gaps_beside_categories(run, say, option):
    frame = FRAME.assign(b=FRAME["b"].mask(FRAME.index % 9 == 0))
    frame.assign(kind=KINDS).to_csv("gaps.csv", index=False)
    assert "row 0, column 'b'" in run(f"fit gaps.csv --label kind -o other {NAMED}", fails=True)
    run(f"fit gaps.csv --label kind -o other {NAMED} {option}")
    missing = "use" if "use" in option else "skip"
    check_model(hp.QDA(missing=missing).fit(frame, KINDS))
    (line,) = json.loads(say(f"compare gaps.csv --label kind --models lda --json {NAMED} {option}").out)
    used = frame if missing == "use" else frame.dropna(subset="b")
    model, truth = hp.LDA(missing=missing), KINDS[used.index]
    answers = np.unique(KINDS)[model.out_of_fold(used, truth, 5).argmax(axis=1)]
    close(line["accuracy"], (answers == truth).mean())


@pytest.mark.parametrize(
    ("written", "categories"),
    [
        (["1", "1.0", " 10", "NA", ""], (1, 10, None)),
        (["7", "007"], ("007", "7")),
        (["1.1", "1.10"], ("1.1", "1.10")),
        (["0.5", "2"], (0.5, 2)),
        (["TRUE", "False", "NA"], (False, True, None)),
        (["None", " oak ", "oak", " ", "NA"], ("NA", "None", "oak", None)),
        (["1"] * 119 + ["5more"], ("1", "5more")),
        ([""], (None,)),
    ],
)
def test_what_cells_mean_in_a_fit(run, written, categories):
    write_column(np.resize(written, 120))
    run("fit odd.csv --label kind -o other --categorical c")
    assert repr(hp.load("other").features_.categories[0].values) == repr(categories)
    run("predict other odd.csv")


@pytest.mark.parametrize(
    ("known", "meanings"),
    [
        ([" oak", "é", "None", None], {"oak": " oak", "e\u0301 ": "é", "None": "None", "NA": None, "x": "x"}),
        (["red oak", "elm"], {"red\xa0oak": "red oak", "elm": "elm"}),
        (["007", "7", ""], {"007": "007", "7": "7", "": ""}),
        ([1, 7, None], {"1.0": 1, "007": 7, "NA": None, "": None, "3": 3}),
        ([True, False], {"TRUE": True, "false": False, "1": True}),
    ],
)
def test_a_model_from_python_reads_text_files(run, known, meanings):
    def frame(values):
        return pd.DataFrame({"c": pd.Categorical([*values]), "a": TABLE.a[: len(values)]})

    model = hp.QDA().fit(frame(np.random.default_rng(0).choice(np.array(known, object), 120)), KINDS)
    model.save("other")
    write_column(meanings)
    check_answers(run("predict other odd.csv"), model, frame(meanings.values()))
    assert "note" not in run.stderr


def test_other_names_and_unfit_values(run):
    run(f"fit trees.csv --label kind -o other {NAMED}")
    PLAIN.rename(columns=lambda name: f"{name}2").to_csv("new.csv", index=False)
    assert run("predict other new.csv --features bark2,a2,plot2,b2,wet2") == run("predict other trees.csv")
    assert "the model has 5" in run("predict other new.csv --features a2", fails=True)
    PLAIN.assign(plot=["7"] * 100 + ["north"] * 20).to_csv("new.csv", index=False)
    assert "row 100, column 'plot'" in run("predict other new.csv -o answers.csv", fails=True)
    for values in (1, [[1]] * 120):
        PLAIN.assign(bark=values).to_parquet("new.parquet")
        assert "column 'bark'" in run("predict other new.parquet", fails=True)


def test_a_column_that_is_mostly_unseen_gets_a_note(run, say):
    run(f"fit trees.csv --label kind -o other {NAMED}")
    PLAIN.assign(bark=["rough"] * 20 + ["Rough"] * 100, kind=KINDS).to_csv("new.csv", index=False)
    for line in ("predict other new.csv", "evaluate other new.csv --label kind"):
        (remark,) = (each for each in say(line).err.splitlines() if "note" in each)
        assert "100 of the 120 rows" in remark
        assert "'Rough'" in remark


def test_the_error_about_text_gives_the_whole_option(run):
    late = [None] * 119 + ["x"]
    table = PLAIN.assign(kind=KINDS, **{"it's, odd": late}).rename(columns={"bark": "-bark"})
    table.to_csv("odd.csv", index=False)
    message = run("fit odd.csv --label kind -o other --categorical plot", fails=True)
    run("fit odd.csv --label kind -o other", *shlex.split(message.rpartition(" pass ")[2]))
    assert [each.column for each in hp.load("other").features_.categories] == [
        "-bark",
        "plot",
        "wet",
        "it's, odd",
    ]
    TABLE.assign(a=["?", *TABLE.a[1:]]).to_csv("odd.csv", index=False)
    assert "--categorical" not in run("fit odd.csv --label kind -o other", fails=True)


def test_ids_and_lookalikes(run, monkeypatch):
    line = "fit odd.csv --label kind -o other --categorical c"
    write_column(["oak", "Oak"] * 60)
    run(line)
    assert "'Oak' and 'oak'" in run.stderr
    write_column(range(120))
    run(line)
    assert "looks like ids" in run.stderr
    monkeypatch.setattr(category_survey, "_MOST_CATEGORIES", 100)
    assert "too many for categories" in run(line, fails=True)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_what_cannot_be_categorical(run):
    line = "fit trees.csv --label kind -o other --categorical"
    assert "'kind' is none" in run(f"{line} kind", fails=True)
    assert "'bark' is none" in run(f"{line} bark --features a", fails=True)
    assert "no column 'leaf'" in run(f"{line} leaf", fails=True)
    with rasterio.open("scene.tif", "w", "GTiff", 2, 2, 1, dtype="uint8"):
        pass
    assert "is for tables" in run("cluster scene.tif -k 2 -o other --categorical 1", fails=True)
