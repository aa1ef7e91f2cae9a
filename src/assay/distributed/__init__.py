"""Dask: map to summaries or shards, then merge. Dask alone decides what runs where."""

from importlib.util import find_spec

from assay.base.errors import InputError

if not all(map(find_spec, ("dask", "distributed", "pandas"))):
    raise InputError('This needs Dask, which is not installed. Run: pip install ".[dask]"')
