"""Tables, a batch of rows at a time.

`parts` finds a table's files, and a `Table` gets its cells from a `TextFile` or a `ParquetFile` for each.
`features` chooses its columns, and `numbers`, `categories`, `labels` and `groups` read their cells. `feeding`
and `answers` join these for the verbs.
"""

from .answers import for_predict
from .feeding import for_cluster, for_evaluate, for_fit
from .parts import find_parts

__all__ = ["find_parts", "for_cluster", "for_evaluate", "for_fit", "for_predict"]
