"""Recommendation: ten wines like each one, by the cosine of their chemistry, with no target.

A good suggestion is of the same grape, which the model never sees. The report sets the lists beside
those that need no model: the most popular wines, which are relevant to the most others.
"""

import polars as pl
from sklearn.datasets import load_wine

import assay

data = load_wine()
wines = pl.DataFrame(data.data, data.feature_names, orient="row").with_row_index("wine")
model = assay.KNN(distance="cosine", scale="standard").fit(wines, id="wine")
suggestions = pl.concat(model.neighbor_batches(k=10))
print(suggestions.head(3))

grapes = wines.select("wine", grape=data.target)
pairs = grapes.join(grapes.rename({"wine": "item"}), on="grape")
relevant = pairs.filter(pl.col("wine") != pl.col("item")).select("wine", "item")

result = assay.evaluate(suggestions, truth_file=relevant, require="ndcg@10>=0.85")
print(result)
