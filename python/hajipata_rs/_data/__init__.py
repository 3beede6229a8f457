"""Reading the caller's arrays, tables, labels and Dask collections. Nothing here knows a model."""
