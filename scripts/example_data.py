"""Rebuild the prediction files in examples/data from the data sets that scikit-learn bundles."""

from pathlib import Path

import polars as pl
from sklearn import datasets
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

FOLDER = Path(__file__).parents[1] / "examples" / "data"


def write(name, **columns):
    pl.DataFrame(columns).write_csv(FOLDER / name)


def held_out_probability(model, features, truth):
    return cross_val_predict(model, features, truth, method="predict_proba")[:, 1].round(6)


cells, benign = datasets.load_breast_cancer(return_X_y=True)
malignant, ids = 1 - benign, range(1, len(cells) + 1)
logistic = held_out_probability(
    make_pipeline(StandardScaler(), LogisticRegression()), cells, malignant
)
tree = held_out_probability(DecisionTreeClassifier(max_depth=3, random_state=0), cells, malignant)
write("diagnosis.csv", id=ids, radius=cells[:, 0], truth=malignant, score=logistic)
write("two_models.csv", id=ids, truth=malignant, logistic=logistic, tree=tree)

patients, progression = datasets.load_diabetes(return_X_y=True, scaled=False)
write(
    "progression.csv",
    id=range(1, len(patients) + 1),
    sex=patients[:, 1].astype(int),
    age=patients[:, 0].astype(int),
    actual=progression.astype(int),
    predicted=cross_val_predict(LinearRegression(), patients, progression).round(2),
)

pixels, digit = datasets.load_digits(return_X_y=True)
write("digits_predictions.csv", truth=digit, pred=cross_val_predict(GaussianNB(), pixels, digit))
for name, rows in {"train": slice(1200), "test": slice(1200, None)}.items():
    columns = {f"p{place}": pixels[rows, place].astype(int) for place in range(64)}
    write(f"digits_{name}.csv", **columns, digit=digit[rows])
