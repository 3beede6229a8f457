import dask.array as da
import hajipata_rs as hp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hajipata_rs import plot
from matplotlib.colors import to_rgb
from support import CLASSIFIERS, blobs, close, same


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


def test_no_degree_is_marked_if_none_has_a_bic():
    table = {"degree": np.array([8, 9]), "rms_error": np.array([0.1, 0]), "bic": np.full(2, np.inf)}
    assert legend(plot.degrees(table).axes[0]) == ["training"]


def test_every_component_has_an_ellipse():
    X, blob = blobs(60, 2, 32, gap=9)
    model = hp.MDA(2).fit(X, blob % 16)
    (ax,) = hp.plot.decision_regions(model, X, blob % 16).axes
    assert len(ax.patches) == model.n_components_.sum() == 32
    assert len({patch.get_edgecolor() for patch in ax.patches}) == 16
    assert len(hp.plot.density(model.mixture(3)).axes[0].patches) == 2


def regions_drawn(ax):
    """The points of the grid, and the colour of each."""
    image = np.asarray(ax.images[0].get_array())
    left, right, bottom, top = ax.images[0].get_extent()
    grid = np.meshgrid(np.linspace(left, right, image.shape[1]), np.linspace(bottom, top, image.shape[0]))
    return np.stack(grid, axis=-1).reshape(-1, 2), image[..., :3].reshape(-1, 3)


def test_two_features_show_the_marginal_model():
    X, y = blobs(d=5, gap=3)
    frame, pair = pd.DataFrame(X, columns=list("abcde")), [3, 1]
    model = hp.QDA(priors=[0.7, 0.2, 0.1]).fit(frame, y)
    (ax,) = plot.decision_regions(model, X, y, features=("d", -4)).axes
    assert (ax.get_xlabel(), ax.get_ylabel(), legend(ax)) == ("d", "b", ["0", "1", "2"])
    close(ax.collections[1].get_offsets().data, X[y == 1][:, pair])
    covariances = model.covariances_[:, pair][:, :, pair]
    close([patch.center for patch in ax.patches], model.means_[:, pair])
    close([patch.width for patch in ax.patches], 4 * np.sqrt(np.linalg.eigvalsh(covariances)[:, 1]))
    marginal = hp.QDA.from_parameters(model.means_[:, pair], covariances, model.priors_)
    points, colours = regions_drawn(ax)
    close(colours, np.array([patch.get_edgecolor()[:3] for patch in ax.patches])[marginal.predict(points)])


@pytest.mark.parametrize("kind", [*CLASSIFIERS, hp.MDA, lambda: hp.GaussianMixture(3)])
def test_two_features_of_any_model(kind):
    X, y = blobs(40)
    model = kind().fit(X, y)
    X[5, 1] = np.nan
    (ax,) = plot.decision_regions(model, X, features=(0, 2)).axes
    assert legend(ax) == ["0", "1", "2"]
    close(ax.collections[1].get_offsets().data, X[model.classify(X, missing="use").index == 1][:, [0, 2]])
    assert len(np.unique(regions_drawn(ax)[1], axis=0)) == 3


def test_a_mixture_shows_labels_apart_from_its_components():
    X, y = blobs(d=2)
    (ax,) = plot.decision_regions(hp.GaussianMixture(2).fit(X), X, np.array(list("abc"))[y]).axes
    assert legend(ax) == ["component 0", "component 1", "a", "b", "c"]
    close(ax.collections[2].get_offsets().data, X[y == 2])


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ((1, 1), "two different"),
        ((0, 1, 2), "two different"),
        (1, "two different"),
        ((0, 6), "at most 5"),
        ((0, "a"), "no feature of that name"),
        ((4, 5), "ignores the features 4 and 5"),
    ],
)
def test_features_that_cannot_be_drawn(features, message):
    X, y = blobs(20)
    X = np.pad(X, [(0, 0), (0, 2)])
    with pytest.raises(ValueError, match=message):
        plot.decision_regions(hp.LDA().fit(X, y), X, y, features=features)
    assert not plt.get_fignums()


def band_edges(ax, k):
    vertices = pd.DataFrame(ax.collections[k].get_paths()[0].vertices).groupby(0)[1]
    return vertices.min(), vertices.max()


@pytest.mark.parametrize("kind", [*CLASSIFIERS, lambda: hp.GaussianMixture(3, "diag")])
def test_spectra(kind):
    X, y = blobs(40)
    model = kind().fit(pd.DataFrame(X, columns=["red", "$ $", "nir", "swir"]), y)
    (ax,) = plot.spectra(model).axes
    assert legend(ax) == ["0", "1", "2"]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["red", r"\$ \$", "nir", "swir"]
    for k, mean in enumerate(model.means_):
        sigma = np.sqrt(model.gaussian(k).covariance.diagonal())
        close(ax.lines[k].get_ydata(), mean)
        close(band_edges(ax, k), [mean - sigma, mean + sigma])


def test_the_spectrum_of_a_mixture_spans_its_components():
    X, blob = blobs(2000, 3, 4, gap=12)
    frame = pd.DataFrame(X, columns=[450, 550, 1600])
    (ax,) = plot.spectra(hp.MDA(2).fit(frame, blob % 2)).axes
    close(ax.lines[0].get_xdata(), [450, 550, 1600])
    rows = X[blob % 2 == 1]
    close(band_edges(ax, 1), [rows.mean(0) - rows.std(0), rows.mean(0) + rows.std(0)], 0.02)


def test_many_classes_get_their_own_colours_and_a_short_legend():
    (ax,) = plot.spectra(hp.LDA().fit(*blobs(3, 30, 150))).axes
    assert len({to_rgb(line.get_color()) for line in ax.lines}) == 150
    assert (len(legend(ax)), ax.get_legend().get_title().get_text()) == (40, "class (40 of 150)")


def names_on_map(ax, points):
    """What the legend calls the colour that the finished picture has at each point."""
    names = legend(ax)
    swatches = np.array([patch.get_facecolor() for patch in ax.get_legend().get_patches()])
    picture = np.asarray(ax.figure.canvas.buffer_rgba())[::-1] / 255
    across, up = ax.transData.transform(points).astype(int).T
    return [names[np.abs(swatches - colour).sum(axis=1).argmin()] for colour in picture[up, across]]


INDEX = np.array([[0, 1, 2], [hp.NO_DATA, hp.REJECTED, 0]], np.int32)
NAMES = ["_a", "b", "c", "no data", "rejected", "_a"]


def classification(index):
    return hp.Classification(np.array(["_a", "b", "c", "d"]), index, index, index)


@pytest.mark.parametrize("wrap", [np.asarray, lambda index: da.from_array(index, 2), xr.DataArray])
def test_a_map(wrap):
    figure, ax = plt.subplots()
    assert plot.map(classification(wrap(INDEX)), ax) is figure
    assert legend(ax) == ["_a", "b", "c", "d", "rejected", "no data"]
    assert names_on_map(ax, [(sample, line) for line in range(2) for sample in range(3)]) == NAMES
    assert ax.yaxis_inverted()


@pytest.mark.parametrize("north", [[4030, 4000], [4000, 4030]])
def test_a_map_lies_on_its_coordinates(north):
    east = [500, 530, 560]
    (ax,) = plot.map(classification(xr.DataArray(INDEX, {"north": north, "east": east}).chunk(2))).axes
    assert names_on_map(ax, [(x, y) for y in north for x in east]) == NAMES
    assert (ax.get_xlabel(), ax.get_xlim(), ax.get_ylim()) == ("east", (485, 575), (3985, 4045))


def test_a_large_map_is_thinned_out():
    (ax,) = plot.map(classification(INDEX.repeat(1501, 0).repeat(1501, 1))).axes
    same(ax.images[0].get_array().shape, (1001, 1501, 4))
    assert ax.get_xlim() == (-0.5, 4502.5)
    assert names_on_map(ax, [(x, y) for y in (750, 2250) for x in (750, 2250, 3750)]) == NAMES


def test_what_cannot_be_drawn():
    with pytest.raises(ValueError, match=r"image of lines and samples, not of shape \(6,\)"):
        plot.map(classification(INDEX.ravel()))
    with pytest.raises(TypeError, match="result of classify"):
        plot.map(INDEX)
    with pytest.raises(TypeError, match="not a Whitener"):
        plot.spectra(hp.Whitener())
    with pytest.raises(hp.NotFittedError):
        plot.spectra(hp.QDA())


def test_a_large_model_gets_a_coarser_grid():
    X, y = blobs(3, 384, 150)
    (ax,) = plot.decision_regions(hp.NearestMean().fit(X, y), X, y, features=(0, 1)).axes
    assert ax.images[0].get_array().shape == (100, 100, 4)
