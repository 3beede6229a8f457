"""Tables, a batch of rows at a time.

A `Table` gets its cells from a `TextFile` or a `ParquetFile`. `features` chooses its columns, and `numbers`,
`labels` and `groups` read their cells. `feeding` and `answers` join these for the verbs.
"""

from .answers import for_predict
from .feeding import for_cluster, for_evaluate, for_fit

__all__ = ["for_cluster", "for_evaluate", "for_fit", "for_predict"]
