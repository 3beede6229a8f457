"""`cluster` on a table."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

import numpy as np

from ..._base.arguments import Array
from ..._data.rows import Reading
from ..._models.mixture import GaussianMixture
from ..clustering import fit_to_batches
from .features import choose_features
from .table import Table
from .unfit_cells import refuse_unfit_cells


def cluster(model: GaussianMixture, options: Namespace) -> str:
    """Returns the model's summary."""
    table = Table(options)
    features = choose_features(table, options.features, [])
    takes_gaps = options.skip_missing or options.missing == "use"

    def batches() -> Iterator[tuple[Array, Array]]:
        for batch in table.batches(features, []):
            is_missing = np.isnan(batch.features)
            # A row with nothing at all is a blank line.
            is_row = np.asarray(~is_missing.all(axis=1))
            refuse_unfit_cells(table, features, batch, is_row, takes_gaps)
            yield batch.features[is_row], np.asarray(~is_missing[is_row].any(axis=1))

    fit_to_batches(model, batches(), Reading(), features.names)
    return model.summary()
