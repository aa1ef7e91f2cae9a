"""Exact nearest neighbours over numeric arrays."""

from assay.base.numba_range import check_installed_numba
from assay.search.index import Index

__all__ = ["Index"]

check_installed_numba()
