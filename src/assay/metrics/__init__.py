"""scikit-learn's metric functions."""
