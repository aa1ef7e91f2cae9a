"""Rows of queries and items become one row for each query."""
