"""Where the command writes, and what it leaves behind."""

import io
import os
import re
import signal
import stat
import subprocess
import sys
import time

import pandas as pd
import pytest
from hajipata_rs._base.files import replacing
from hajipata_rs._cli import main
from support import linux_only
from table_support import CLEAN, COMMAND, TABLE, cells, write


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
        while process.poll() is None and not list(tmp_path.glob(".hajipata-*out.csv")):
            time.sleep(0.005)
        process.kill()
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_a_terminal_gets_a_progress_bar(run, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert main(["predict", "model", "clean.csv", "-o", "out.csv"]) == 0
    assert "rows" in capsys.readouterr().err


def shell(line, **variables):
    """Runs a line in which `hajipata` is the command."""
    script = f'hajipata() {{ "$PYTHON" -m hajipata_rs "$@"; }}; {line}'
    environment = os.environ | variables | {"PYTHON": sys.executable}
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, env=environment)


@linux_only
@pytest.mark.parametrize("output", ["/dev/stdout >>", "/dev/fd/3 3>>", "/proc/self/fd/4 4>>", "link >>"])
def test_an_open_file_is_appended_to(run, tmp_path, output):
    os.symlink("/dev/stdout", "link")
    write("log", "earlier\n")
    assert shell(f"hajipata predict model clean.csv -o {output} log").returncode == 0
    assert (tmp_path / "log").read_text() == "earlier\n" + run("predict model clean.csv")


@linux_only
def test_a_model_is_appended_to_an_open_file(run, tmp_path):
    write("log", "earlier\n")
    with open("log", "ab") as log:
        run(f"fit clean.csv --label kind -o /dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_bytes() == b"earlier\n" + (tmp_path / "model").read_bytes()


@linux_only
@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("fit clean.csv --label kind -o other >&-", 0),
        ("predict model clean.csv -o out.csv >&- 2>&-", 0),
        ("predict model clean.csv >&-", 1),
        ("predict model clean.csv -o /dev/stdout >&-", 1),
        ("evaluate model clean.csv --label kind >&-", 1),
        ("info model >&-", 1),
        ("info model > /dev/full", 1),
        ("predict model clean.csv >> clean.csv", 1),
    ],
)
def test_a_stdout_that_cannot_be_used(run, tmp_path, line, code):
    done = shell(f"hajipata {line}")
    assert (done.returncode, "Traceback" in done.stderr) == (code, False)
    if code:
        assert re.fullmatch("hajipata: .*\n", done.stderr)
    assert (tmp_path / "clean.csv").read_text() == CLEAN


@linux_only
def test_labels_that_the_console_cannot_show(run):
    done = shell(
        "hajipata info model && hajipata evaluate model clean.csv --label kind", PYTHONIOENCODING="ascii"
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert r"\xe9pic\xe9a" in done.stdout


@linux_only
@pytest.mark.parametrize(
    ("name", "prefix", "code"), [("SIGHUP", [], 129), ("SIGTERM", [], 143), ("SIGHUP", ["nohup"], 0)]
)
def test_a_signal_leaves_no_draft(run, tmp_path, name, prefix, code):
    write("long.csv", CLEAN + CLEAN.partition("\n")[2] * 10_000)
    with subprocess.Popen([*prefix, *COMMAND, "predict", "model", "long.csv", "-o", "out.csv"]) as process:
        while process.poll() is None and not list(tmp_path.glob(".hajipata-*")):
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
    assert (process.returncode, (tmp_path / "out.csv").exists()) == (code, code == 0)
    assert not list(tmp_path.glob(".hajipata-*"))


def test_a_draft_lies_beside_its_target(tmp_path):
    """On Windows, a file keeps the permissions of the folder that it was made in."""
    (tmp_path / "usual").touch()
    target = tmp_path / f"{'long' * 10}.csv.gz"
    with replacing(target) as draft:
        assert os.path.samefile(os.path.dirname(draft), tmp_path)
        assert draft.endswith(".csv.gz")
        write(draft, "new")
    assert target.stat().st_mode == (tmp_path / "usual").stat().st_mode
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        write(draft, "newer")
        raise KeyboardInterrupt
    assert (target.read_text(), len(list(tmp_path.iterdir()))) == ("new", 2)


def test_a_read_only_target_on_windows_leaves_no_draft(tmp_path, monkeypatch):
    def as_on_windows(call):
        def refusing(*paths):
            if not os.stat(paths[-1]).st_mode & stat.S_IWUSR:
                raise PermissionError("Access is denied")
            call(*paths)

        return refusing

    monkeypatch.setattr(os, "replace", as_on_windows(os.replace))
    monkeypatch.setattr(os, "remove", as_on_windows(os.remove))
    (tmp_path / "locked").touch(0o444)
    with pytest.raises(PermissionError), replacing(tmp_path / "locked") as draft:
        write(draft, "new")
    assert os.listdir(tmp_path) == ["locked"]


@pytest.mark.parametrize("name", ["out.tsv", "out.csv.gz", "out.tsv.gz"])
def test_the_ending_gives_the_format(run, name):
    run(f"predict model clean.csv -o {name}")
    expected = pd.read_csv(io.StringIO(run("predict model clean.csv")))
    assert pd.read_csv(name, sep="\t" if "tsv" in name else ",").equals(expected)


@pytest.mark.parametrize(
    "line",
    [
        "fit clean.csv --label kind -o other",
        "fit clean.csv --label kind -o other --model rda",
        "predict model clean.csv --keep kind,a --min-probability 0.9",
        "predict model clean.csv -o out.parquet",
        "evaluate model clean.csv --label kind --json",
    ],
)
def test_a_process_of_its_own_gives_the_same_output(run, tmp_path, line):
    def files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    command = [*COMMAND, *line.split()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    written = files()
    assert (done.stdout, written) == (run(line), files())


@linux_only
@pytest.mark.parametrize("option", ["--model mda", "--model rda", "--calibrate", "--missing use"])
def test_a_kill_leaves_no_training_rows(run, tmp_path, option):
    os.mkdir("temporary")
    code = (
        "import os, sys; from hajipata_rs._cli import main, spool; spool._BLOCK_BYTES = 1; "
        "spool.Spool.arguments = lambda *_: os.kill(os.getpid(), 9); main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", code, *f"fit clean.csv --label kind -o other {option}".split()]
    done = subprocess.run(command, env=os.environ | {"TMPDIR": str(tmp_path / "temporary")})
    assert (done.returncode, os.listdir("temporary")) == (-signal.SIGKILL, [])


@linux_only
def test_answers_have_escapes_only_on_a_terminal(run, tmp_path):
    TABLE[:3].assign(**{"i\x1bd": "x\x1b[2J"}).to_csv("odd.csv", index=False)
    line = "predict model odd.csv --keep i\x1bd"
    assert [row["i\x1bd"] for row in cells(run(line))] == ["x\x1b[2J"] * 3
    screen, terminal = os.openpty()
    subprocess.run([*COMMAND, *line.split()], stdout=terminal, check=True)
    os.close(terminal)
    with open(screen) as shown:
        assert [next(shown).partition(",")[0] for _ in range(2)] == [r"i\x1bd", r"x\x1b[2J"]
