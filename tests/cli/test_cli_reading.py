"""How the command reads CSV and TSV files."""

import csv
import gzip
import os

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hajipata_rs._cli.tables import text_file
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import close, linux_only, same
from table_support import CLEAN, TABLE, X, advice, cells, with_cell, write


def as_r_writes(delimiter, decimal="."):
    """Like write.table: text is quoted, and the row names have no cell in the header."""
    named = TABLE.rename(index="r{}".format)
    text = named.to_csv(sep=delimiter, index_label=False, quoting=csv.QUOTE_NONNUMERIC)
    return text.replace(".", decimal)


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
    "windows-1252": (TABLE.assign(note="€ –").to_csv(index=False).encode("cp1252"), "--encoding cp1252"),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "--encoding utf-16-le"),
    "bars": (CLEAN.replace(",", "|"), ""),
    "cr": (CLEAN.replace("\n", "\r"), ""),
    "mixed line endings": (CLEAN.replace("\n", "\r\n", 50), ""),
    "padded quotes": (TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", " , "), ""),
    "trailing delimiter below the header": (CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1), ""),
    "apostrophes": (TABLE.assign(note="the 'old' oak").to_csv(index=False), ""),
    "other delimiters in a note": (TABLE.assign(note="a;b|c").to_csv(index=False), ""),
    "inches in a note": (CLEAN.replace("\n", ',5" nail\n').replace('5" nail', "note", 1), ""),
    "lines of spaces": (CLEAN.replace("\n", "\n  \n"), ""),
    "write.table": (as_r_writes(" "), ""),
    "write.table with tabs": (as_r_writes("\t"), ""),
    "write.table without quotes": (as_r_writes(",").replace('"', ""), ""),
    "write.table with decimal commas": (as_r_writes(";", ","), "--decimal ,"),
    "write.table below a title": ("Trees\n\n" + as_r_writes("\t"), "--skip 2"),
    "write.csv2": ('"";' + as_r_writes(";", ","), "--decimal ,"),
    "Excel's sep line": ("sep=;\n" + CLEAN.replace(",", ";"), "--skip 1"),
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


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 5", "1,234", "inf", "2023_01", "0x10"])
def test_cells_that_are_not_numbers(run, cell):
    with_cell(cell)
    for line in ("predict model odd.csv", "fit odd.csv --label kind -o other --skip-missing"):
        message = run(line, fails=True)
        assert all(part in message for part in (cell, "row 5", "'b'"))


def test_late_surprises_in_a_long_file(run, monkeypatch):
    monkeypatch.setattr(text_file, "_BLOCK_CHARACTERS", 30_000)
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


@pytest.mark.parametrize(
    ("contents", "option"),
    [case for case in VARIANTS.values() if case[1]],
    ids=[name for name, case in VARIANTS.items() if case[1]],
)
def test_the_advice_works(run, contents, option):
    write("odd.csv", contents)
    suggested = advice(run("evaluate model odd.csv --label kind", fails=True))
    # Of several encodings, users take the one that is described as theirs.
    if "utf-16" in option:
        suggested = [each for each in suggested if each == option]
    line = "evaluate model {} --label kind {}"
    assert run(line.format("odd.csv", suggested[0])) == run(line.format("clean.csv", ""))


@pytest.mark.parametrize("encoding", ["cp1252", "latin-1", "mac_roman", "gb18030", "utf-32", "utf-16-be"])
def test_any_encoding(run, encoding):
    # What is called Latin-1 is nearly always written by Windows.
    written = "cp1252" if encoding == "latin-1" else encoding
    write("odd.csv", CLEAN.replace("oak", "5 € – oak").encode(written))
    assert "--encoding" in run("fit odd.csv --label kind -o other", fails=True)
    run(f"fit odd.csv --label kind -o other --encoding {encoding}")
    assert hp.load("other").classes_.tolist() == ["5 € – oak", "elm", "épicéa"]


def test_the_encoding_that_failed_is_not_advised(run):
    write("odd.csv", CLEAN.replace("oak", "Á"))
    suggested = advice(run("predict model odd.csv --encoding cp1252", fails=True))
    assert "--encoding utf-8" in suggested
    assert "--encoding cp1252" not in suggested


def test_a_damaged_archive_is_refused(run):
    archive = gzip.compress(CLEAN.encode(), mtime=0)
    damaged = [archive[:-4], archive[: len(archive) // 2]]
    for place in [*range(100, len(archive), 400), len(archive) - 6]:
        damaged.append(archive[:place] + bytes([archive[place] ^ 1]) + archive[place + 1 :])
    for contents in damaged:
        write("odd.csv.gz", contents)
        assert "damaged" in run("fit odd.csv.gz --label kind -o other", fails=True)


def test_row_names_can_be_kept(run):
    write("odd.csv", as_r_writes(" "))
    assert [row[""] for row in cells(run("predict model odd.csv --keep", '""'))][:2] == ["r0", "r1"]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ('a,b,c,kind\n1,2,3,"oak\n4,5,6,elm\n', "line 2 is unclosed"),
        ('a,b,c,kind\n1,2,3,"oak\n4,5,6,"elm\n', "line 2 is unclosed"),
        ('a,b,c,kind\n1,2,3,oak\n"4"5,5,6,elm\n', "line 3"),
        ('a,b,c,"kind\n1,2,3,oak\n4,5,6,"elm\n7,8,9,fir\n', "line 1 is unclosed"),
        ('a,b,c,kind\n1,2,3,"oak\n"4",5,6,elm\n', "line 2 is unclosed"),
        ("a,b,c,kind,\n1,2,3,oak,\n1,2,3,oak,\n1,5,2,3,oak,\n", "line 4"),
        ("a,b,c,kind\n1,2,3,oak,\n1,2,3,oak,\n1,5,2,3,oak\n", "line 4"),
        ("a,b,c,kind\n1,2,3,oak,\n1,2,3,oak,\n1,2,3,\n", "line 4"),
        ("a,b,c\n1.5,2,3,oak\n2.5,2,3,oak\n", "line 1"),
        ("a,b,c\n1,5,2,3\n1,7,2,3\n", "line 1"),
    ],
)
def test_cells_are_never_shifted_or_swallowed(run, contents, cause):
    write("odd.csv", contents)
    assert cause in run("predict model odd.csv", fails=True)


def test_a_table_of_one_column(run):
    hp.LDA.from_parameters([[0], [2]], [[1]]).save("other")
    write("odd.csv", "leaf length\n0,5\n\n1,5\n")
    (option,) = advice(run("predict other odd.csv", fails=True))
    assert [row["label"] for row in cells(run(f"predict other odd.csv {option}"))] == ["0", "", "1"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    notes=st.lists(st.text('ab ,;"\n\ré', max_size=8), min_size=1, max_size=12),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block=st.integers(1, 60),
)
def test_text_survives_wherever_a_block_ends(run, monkeypatch, notes, delimiter, quoting, block):
    monkeypatch.setattr(text_file, "_BLOCK_CHARACTERS", block)
    monkeypatch.setattr(text_file, "_MOST_LINES_ADDED", block % 5)
    with open("odd.csv", "w", newline="", encoding="utf-8") as file:
        rows = [["a", "b", "c", "note"], *([1, 2, 3, f"x{note}"] for note in notes)]
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(rows)
    run("predict model odd.csv --keep note -o out.csv")
    with open("out.csv", newline="", encoding="utf-8") as file:
        assert [row["note"] for row in csv.DictReader(file)] == [f"x{note}" for note in notes]


def test_a_very_long_line(run):
    note = "many words, " * 500_000
    TABLE[:3].assign(note=["", note, ""]).to_csv("odd.csv", index=False)
    run("predict model odd.csv --keep note -o out.parquet")
    assert pq.read_table("out.parquet")["note"].to_pylist() == [None, note, None]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_very_wide_table(run, ending):
    labels = np.arange(12) % 3
    values = np.random.default_rng(0).integers(0, 9, (12, 20_000)) + labels[:, None] * 10.0
    table = pd.DataFrame(values).add_prefix("gene").assign(kind=labels)
    getattr(table, f"to_{ending}")(f"wide.{ending}", index=False)
    run(f"fit wide.{ending} --label kind -o other --model nearest-mean")
    close(hp.load("other").means_, [values[labels == label].mean(axis=0) for label in range(3)])
    assert [int(row["label"]) for row in cells(run(f"predict other wide.{ending}"))] == labels.tolist()


def test_columns_under_other_names(run):
    write("odd.csv", CLEAN.replace("a,b,c", "x,y,z"))
    assert "--features" in run("predict model odd.csv", fails=True)
    assert run("predict model odd.csv --features x,y,z") == run("predict model clean.csv")


def test_a_huge_value_is_placed_in_the_file(run, monkeypatch):
    monkeypatch.setattr(text_file, "_BLOCK_CHARACTERS", 500)
    with_cell(-1e200, row=100)
    assert "row 100, column 'b'" in run("fit odd.csv --label kind -o other", fails=True)


def test_a_point_is_not_read_among_decimal_commas(run):
    write("odd.csv", "a;b;c\n1,5;1.234;3\n")
    assert "'1.234', which is not a number" in run("predict model odd.csv --decimal ,", fails=True)


@pytest.mark.parametrize(
    ("ending", "codec"), [("zst", "zstd"), ("ZST", "zstd"), ("bz2", "bz2"), ("lz4", "lz4"), ("br", "brotli")]
)
def test_other_compressions_are_read_and_written(run, ending, codec):
    write("plain.csv", CLEAN)
    with pa.output_stream(name := f"rows.csv.{ending}", codec) as stream:
        stream.write(CLEAN.encode())
    run(f"fit {name} --label kind -o other")
    run(f"predict other {name} -o out.csv.{ending}")
    with pa.input_stream(f"out.csv.{ending}", codec) as stream:
        assert stream.read().decode() == run("predict other plain.csv")
    os.truncate(name, os.path.getsize(name) - 9)
    assert "cut short" in run(f"fit {name} --label kind -o other", fails=True)
