"""Sizing a test, by putting simulated samples to the gate itself."""
