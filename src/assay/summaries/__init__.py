"""Rows become small, immutable, mergeable state."""
