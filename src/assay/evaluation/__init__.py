"""Evaluations and comparisons, as plain data."""
