"""k-nearest neighbours on raw tables."""
