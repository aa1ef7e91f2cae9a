"""Plumbing that every layer shares."""

import os

# Any other process that runs this code was forked from that one.
IMPORTED_BY = os.getpid()
