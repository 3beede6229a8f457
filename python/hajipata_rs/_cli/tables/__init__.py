"""The commands on tables.

`fitting`, `predicting` and `evaluating` take batches from a `Table`, which gets its cells from a
`TextFile` or a `ParquetFile`.
"""

from .evaluating import reports
from .fitting import fit
from .predicting import predict

__all__ = ["fit", "predict", "reports"]
