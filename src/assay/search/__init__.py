"""Exact nearest neighbours over numeric arrays."""

import assay.base.compiling  # noqa: F401 (It checks Numba's version before anything leans on it.)
from assay.search.index import Index

__all__ = ["Index"]
