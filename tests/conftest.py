import os
import re

import hajipata_rs as hp
import pytest
from hajipata_rs import _core
from hajipata_rs._cli import main
from hypothesis import settings
from table_support import CLEAN, write

os.environ["MPLBACKEND"] = "Agg"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=hp.runtime_info()["simd_available"])
def simd(request):
    """Runs a test at every SIMD level of this machine."""
    before = hp.runtime_info()["simd"]
    _core.set_simd(request.param)
    yield request.param
    _core.set_simd(before)


@pytest.fixture
def threads():
    """A function that sets the thread count for the rest of the test."""
    before = hp.get_threads()
    yield hp.set_threads
    hp.set_threads(before)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in a folder with `clean.csv` and its `model`. Gives stdout, or stderr if it fails."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more, fails=False):
        code, output = main([*line.split(), *more]), capsys.readouterr()
        assert code == int(fails), output.err
        # Only `fit` and `predict` have anything to say when they succeed.
        if not fails and line.startswith("predict"):
            assert re.match(r"class +rows\n", output.err)
        elif fails or not line.startswith("fit"):
            assert bool(output.err) == fails, output.err
        run.stderr = output.err
        return output.err if fails else output.out

    write("clean.csv", CLEAN)
    run("fit clean.csv --label kind -o model")
    return run
