"""scikit-learn's neighbour estimators."""
