"""The record of a model's features: what it holds, how it is kept, and which records are refused."""

import copy
import pickle

import hajipata_rs as hp
import numpy as np
import pandas as pd
import pytest
from support import blobs, change_description, same

X, Y = blobs(20, 2)
BANDS = (
    hp.Band(1, "red", 0.5, -1, feature=1, nodata=0),
    hp.Band(2, scale=0, nodata=-np.inf),
    hp.Band(4, file="b.tif", feature=0),
)
RED = {"name": "red", "scale": 1, "offset": 0, "used": True}
KINDS = [hp.QDA, hp.MDA, hp.GaussianMixture, hp.Whitener]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("moments", [True, False])
def test_the_record_is_saved_and_pickled(kind, moments, tmp_path):
    model = kind().fit(X, Y)
    model.features_ = hp.Features(2, ("a", "b"), BANDS)
    model.save(tmp_path / "model", moments=moments)
    for each in (hp.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert each.features_ == hp.Features(2, ("a", "b"), BANDS, kind.__name__)
        assert each.features_.titles == ["band 4 (b.tif)", "band 1 ('red')"]


def test_given_names_match_later_tables_and_leave_a_copy_alone():
    model = hp.QDA().fit(X, Y)
    earlier = copy.copy(model)
    model.features_ = hp.Features(2, ("a", "b"))
    same(model.predict(pd.DataFrame({"b": X[:, 1], "a": X[:, 0]})), earlier.predict(X))
    assert earlier.features_.names is None
    assert model.partial_fit(X, Y).features_.names == ("a", "b")
    with pytest.raises(ValueError, match="3 features, but the model has 2"):
        model.features_ = hp.Features(3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "entries",
    [
        *({"feature_names": names} for names in ("ab", ["a"], ["a", "a", "b"], [1, 2], {"a": 0, "b": 1}, 2)),
        *({"scene": scene} for scene in (None, [], "ab", {}, {"bands": []}, {"bands": [RED]})),
        *(
            {"scene": {"bands": [RED, RED | change]}}
            for change in (
                {"scale": 0},
                {"scale": "1"},
                {"scale": 10**400},
                {"offset": {"$float": "nan"}},
                {"name": 3},
                {"nodata": "0"},
                {"file": ["a"]},
                {"number": None},
                {"feature": 0},
                {"feature": 1.0},
                {"used": False},
            )
        ),
    ],
)
def test_a_malformed_record_is_refused_when_it_is_loaded(kind, entries, tmp_path):
    kind().fit(X, Y).save(tmp_path / "model")
    change_description(tmp_path / "model", **entries)
    with pytest.raises(ValueError, match="damaged"):
        hp.load(tmp_path / "model")


def test_the_rows_left_out():
    assert hp.QDA().fit(X, Y).left_out_ is None
    rows = X.copy()
    rows[np.flatnonzero(Y == 1)[:3], 1] = np.nan
    left_out = hp.QDA().fit(rows, Y, missing="skip").left_out_
    assert [part.tolist() for part in left_out] == [[1], [3], [[0, 3]]]


def test_a_later_record_is_matched_and_converted():
    trained = hp.Features(2, bands=(hp.Band(1, "red", 0.5, 1, feature=1), hp.Band(2, "nir", 2, feature=0)))
    bands = (hp.Band(1, "NIR", 4, 6), hp.Band(2, "cloud", scale=0), hp.Band(3, "red", 0.5, 1))
    matched = trained.match(hp.Features(3, bands=bands))
    assert [band.number for band in matched.used_bands] == [1, 3]
    assert trained.conversions(matched) == [(2, 3), (1, 0)]
    with pytest.raises(ValueError, match="named 'red', but X has no band"):
        trained.match(hp.Features(2, bands=bands[:2], owner="X"))
    with pytest.warns(UserWarning, match="training scene's order"):
        matched = trained.match(hp.Features(2, bands=(hp.Band(1), hp.Band(2))))
    assert [band.number for band in matched.used_bands] == [2, 1]


def test_a_record_without_bands_reads_stored_values_by_position():
    bands = (hp.Band(1, "b", 4, 6), hp.Band(2, "a"))
    matched = hp.Features(2).match(hp.Features(2, bands=bands))
    assert [band.name for band in matched.used_bands] == ["b", "a"]
    assert hp.Features(2).conversions(matched) == [(1, 0)] * 2
