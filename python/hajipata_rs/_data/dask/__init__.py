"""Working on Dask collections block by block. Dask is imported only once such a collection arrives."""
