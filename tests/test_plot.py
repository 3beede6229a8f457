import hajipata_rs as hp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hajipata_rs import plot
from support import CLASSIFIERS, blobs, close


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def legend(ax):
    ax.figure.canvas.draw()
    assert ax.get_xlabel()
    assert ax.get_ylabel()
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_decision_regions(kind):
    X, y = blobs(d=2)
    frame, labels = pd.DataFrame(X, columns=["$ in $", "out"]), np.array(["_a", "b", "c"])[y]
    model, (figure, ax) = kind().fit(frame, labels), plt.subplots()
    assert plot.decision_regions(model, frame[["out", "$ in $"]], labels, ax=ax) is figure
    assert legend(ax) == ["_a", "b", "c"]
    close([patch.center for patch in ax.patches], model.means_)
    close(ax.collections[1].get_offsets().data, X[y == 1])
    with pytest.raises(ValueError, match="2 features"):
        plot.decision_regions(kind().fit(*blobs()), *blobs())


def test_transforms_end_in_a_circle():
    axes = plot.transforms(blobs()[0]).axes
    assert legend(axes[0]) == ["rows", "2σ ellipse"]
    close([axes[3].patches[0].width, axes[3].patches[0].height], [4, 4])


def test_polynomial_and_degrees():
    x, t = blobs(d=2)[0].T
    model = hp.PolynomialRegression().fit(x, t)
    (ax,) = plot.polynomial(model, x, t).axes
    assert legend(ax)[:2] == ["data", "degree 3"]
    close(ax.lines[0].get_ydata(), model.predict(ax.lines[0].get_xdata()))
    table = hp.compare_degrees(x, t, range(5), validation=(x, t))
    (ax,) = plot.degrees(table).axes
    assert legend(ax) == ["training", "validation", "lowest BIC"]
    close(ax.lines[0].get_ydata(), table["rms_error"])


def test_every_component_has_an_ellipse():
    X, blob = blobs(60, 2, 32, gap=9)
    model = hp.MDA(2).fit(X, blob % 16)
    (ax,) = hp.plot.decision_regions(model, X, blob % 16).axes
    assert len(ax.patches) == model.n_components_.sum() == 32
    assert len({patch.get_edgecolor() for patch in ax.patches}) == 16
    assert len(hp.plot.density(model.mixture(3)).axes[0].patches) == 2
