"""Speaking of features as bands. The library counts columns from 0, and a scene's user bands from 1."""

from __future__ import annotations

import contextlib
import copy
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..._models.mixture import GaussianMixture
from ..._results.model_text import summarise, summarise_mixture
from ..models import Model
from .record import features_among, read_record


def in_bands(text: str, bands: Sequence[object]) -> str:
    """The library's `text`, about the features `bands`."""

    def band(match: re.Match[str]) -> str:
        if match[1] is not None and int(match[1]) < len(bands):
            return str(bands[int(match[1])])
        return "bands" if match[0] == "columns" else match[0]

    # Quoted text is a class's name, and stays as it is.
    return re.sub(r"(?<!\w)'[^'\n]*'|\bcolumn (\d+)|\bcolumns\b", band, text)


@contextlib.contextmanager
def errors_in_bands(bands: Sequence[object]) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        text = str(error).replace("Drop or fill those columns", "Pass --missing use, choose other --bands")
        error.args = (in_bands(text, bands),)
        raise


def summary(model: Model) -> str:
    """The model's own summary, with its bands if it was fitted to a scene."""
    if (record := read_record(model)) is None:
        return model.summary()
    bands = features_among(record)
    core, state = model._fitted()
    headed = copy.copy(state)
    headed.columns = state.columns._replace(names=tuple(band.name or f"band {band.number}" for band in bands))
    headed.left_out = None
    text = (summarise_mixture if isinstance(model, GaussianMixture) else summarise)(core, headed)
    ignored = ", ".join(str(bands[position]) for position in core.ignored_features()) or "none"
    about_bands = f"Features: {', '.join(map(str, bands))}\nIgnored features: {ignored}"
    text = re.sub(r"^Ignored features: .*$", lambda _: about_bands, text, flags=re.MULTILINE)
    losses = [line for line in model.summary().splitlines() if line.startswith("Rows left out")]
    return "\n".join([text, *(in_bands(line, bands) for line in losses)])


def band_values(model: Model) -> dict[str, Any]:
    """For JSON: the number, name and file of the band behind each feature."""
    if (record := read_record(model)) is None:
        return {}
    bands = features_among(record)
    return {
        "bands": [band.number for band in bands],
        "band_names": [band.name for band in bands],
        "band_files": [band.file for band in bands],
    }
