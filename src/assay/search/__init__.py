"""Exact nearest neighbours over numeric arrays."""
