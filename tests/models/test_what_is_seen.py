"""What a person sees at a prompt, in a plot and from a type checker."""

import pickle
import subprocess
import sys

import hajipata_rs as hp
import numpy as np
import pytest

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = RNG.normal(size=(90, 2)) + 3 * Y[:, None]


@pytest.mark.parametrize("model", [hp.QDA(), hp.GaussianMixture(2)])
def test_a_summary_reads_the_same_at_a_prompt(model):
    summary = model.fit(X, Y).summary()
    assert isinstance(summary, str) and "\n" in summary
    assert repr(summary) == str(summary) == pickle.loads(pickle.dumps(summary))


def test_small_objects_show_their_numbers():
    assert repr(hp.Gaussian(1, 4)) == "<Gaussian with mean [1] and covariance [[4]]>"
    boundary = hp.LDA.from_parameters([[0], [2]], [[1]]).boundary(0, 1)
    assert repr(boundary) == "<Boundary with S [[0]], c [2] and F -4>"
    assert len(repr(hp.Gaussian(np.zeros(300), np.eye(300)))) < 80


def test_the_warning_names_the_features_that_are_seldom_together():
    rows = RNG.multivariate_normal([0, 0, 0], [[1, 0, 0], [0, 1, 0.9], [0, 0.9, 1]], 40_000)
    rows[12::2, 1] = rows[13::2, 2] = np.nan
    with pytest.warns(hp.ConvergenceWarning, match="above all column 1 and column 2"):
        hp.Gaussian.fit(rows, shrinkage=0, missing="use")


@pytest.mark.parametrize("model", [hp.Gaussian.fit(X), hp.QDA().fit(X, Y), hp.MDA(2).fit(X, Y)])
def test_any_density_is_drawn_and_a_notebook_shows_it_once(model, monkeypatch):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    figure = hp.plot.density(model, X)
    assert figure.axes[0].get_title().startswith(type(model).__name__) and figure.axes[0].patches
    figure._repr_mimebundle_()
    assert pyplot.fignum_exists(figure.number)
    monkeypatch.setattr(pyplot, "get_backend", lambda: "inline")
    assert figure._repr_mimebundle_(include=None, exclude=None) is None
    assert not pyplot.fignum_exists(figure.number)


SCRIPT = """import hajipata_rs as hp
model = hp.QDA().fit([[0]], [0])
hp.plot.map(model.classify([[0]]))
model.predict_proba([[0]], axis=0, nodata=0).sum()
hp.Whitner()
model.predict()
model.predict([[0]], nodata=0)
"""


def test_mypy_finds_the_slips_in_a_script_and_nothing_else(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "mypy", "script.py"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert [line.split(":")[1] for line in printed.splitlines() if ": error:" in line] == ["5", "6", "7"]
    assert "plot" in dir(hp)
