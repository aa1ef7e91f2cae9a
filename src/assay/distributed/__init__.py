"""Dask: map to summaries or shards, then merge."""
