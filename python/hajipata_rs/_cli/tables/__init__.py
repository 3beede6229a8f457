"""The commands on tables.

`fitting`, `clustering`, `predicting` and `evaluating` take batches from a `Table`, which gets its
cells from a `TextFile` or a `ParquetFile`.
"""

from .clustering import cluster
from .evaluating import reports
from .fitting import fit
from .predicting import predict

__all__ = ["cluster", "fit", "predict", "reports"]
