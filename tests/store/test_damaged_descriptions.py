"""A file whose checksum is right, but whose description is not, is refused by `load` or works."""

import contextlib
import json

import hajipata_rs as hp
import numpy as np
import pytest

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = RNG.normal(size=(90, 3)) + 4 * Y[:, None]
WRONG = [-1, 1e300, "x", None, [], [1], {}, {"a": 1}, {"$array": [[1]], "dtype": "<f8"}]


def places(value, path=()):
    """The path of every entry, two levels deep."""
    for key, item in value.items() if isinstance(value, dict) and len(path) < 2 else ():
        yield (*path, key)
        yield from places(item, (*path, key))


def use(model):
    model.predict_proba(X)
    model.summary()
    model._repr_html_()
    for name in dir(type(model)):
        if name.endswith("_") and not name.startswith("_") and name != "feature_names_in_":
            getattr(model, name)
    if hasattr(model, "calibrate"):
        # A stream may have priors for classes that are yet to come, so only a fit can refuse those.
        with contextlib.suppress(ValueError):
            model.distance_threshold(X, model.classes_[Y], folds=2)


@pytest.mark.parametrize("model", [hp.QDA(), hp.LDA(), hp.RDA(), hp.MDA(2), hp.GaussianMixture(2)], ids=repr)
def test_every_entry_is_checked_by_load(model, tmp_path):
    path = tmp_path / "model.safetensors"
    model.fit(X, Y).save(path)
    archive, header = hp._core.Archive.decode(path.read_bytes())
    refused, stumbled = 0, []
    # The current settings may be anything, as after `set_params`. The next fit checks them.
    for *parents, key in [each for each in places(json.loads(header)["object"]) if each[0] != "settings"]:
        for wrong in WRONG:
            description = json.loads(header)["object"]
            (description[parents[0]] if parents else description)[key] = wrong
            path.write_bytes(archive.encode(json.dumps(description)))
            try:
                loaded = hp.load(path)
            except ValueError:
                refused += 1
                continue
            try:
                use(loaded)
            except Exception as error:
                stumbled.append((*parents, key, wrong, repr(error)[:80]))
    assert refused > 50
    assert not stumbled, "\n".join(map(str, stumbled))
