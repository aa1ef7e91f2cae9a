"""How well `assay.KNN()` predicts real tables, beside boosting, a forest and a tuned k-NN."""
