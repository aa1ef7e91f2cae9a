"""Exact nearest neighbours over numeric arrays."""

from assay.search.index import Index

__all__ = ["Index"]
