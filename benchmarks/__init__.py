"""Measurements of speed and quality against other tools."""
