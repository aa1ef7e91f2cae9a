"""How well `assay.KNN()` predicts held-out rows, against a grid-searched scikit-learn k-NN.

    python -m benchmarks.knn_quality FOLDER

FOLDER holds the public tables named in FILES; the rest come with scikit-learn.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import assay
from assay.base.files import atomic_write

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"
OPENING, CLOSING = "<!-- knn-quality -->", "<!-- /knn-quality -->"
FILES = {
    "penguins": ("penguins.csv", "species"),
    "davis": ("davis.csv", "sex"),
    "breast cancer, original": ("breast_cancer_wisconsin_original.csv", "class"),
    "credit": ("credit_train.csv", "Status"),
    "spambase": ("spambase.csv.gz", "type"),
    "optdigits": ("optdigits_train.csv", "digit"),
    "letter": ("letter_train.csv", "lettr"),
    "ames": ("ames.csv.gz", "Sale_Price"),
}
BUNDLED = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "breast cancer, diagnostic": datasets.load_breast_cancer,
    "diabetes": datasets.load_diabetes,
}
REGRESSIONS = ("ames", "diabetes")
GRID = {"n_neighbors": [1, 3, 5, 7, 9, 11, 15, 21, 30], "weights": ["uniform", "distance"]}
NOISE_COLUMNS = 50
MOST_ROWS = 6000
# A table is cut in three. A small one has every third held out in turn; a large one, the first.
SMALL = 1000
# Scores this close count as a match.
MATCH = 0.005


def tables(folder):
    for name, (file, target) in FILES.items():
        frame = pd.read_csv(folder / file).drop(columns="id", errors="ignore").head(MOST_ROWS)
        yield name, frame.drop(columns=target), frame[target]
    for name, load in BUNDLED.items():
        yield name, *load(return_X_y=True, as_frame=True)


def with_noise(features):
    noise = np.random.default_rng(0).standard_normal((len(features), NOISE_COLUMNS))
    return features.join(pd.DataFrame(noise, index=features.index).add_prefix("noise"))


def ours(features, target, test, regression):
    return assay.KNN().fit(features, target).predict(test)


def theirs(features, target, test, regression):
    prepare = make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    model = (KNeighborsRegressor if regression else KNeighborsClassifier)(algorithm="brute")
    folds = (KFold if regression else StratifiedKFold)(5, shuffle=True, random_state=0)
    search = GridSearchCV(model, GRID, cv=folds)
    return make_pipeline(prepare, search).fit(features, target).predict(test)


def held_out_score(predict, features, target, regression, seed=0):
    splitter = (KFold if regression else StratifiedKFold)(3, shuffle=True, random_state=seed)
    splits = list(splitter.split(features, target))[: 3 if len(target) < SMALL else 1]
    predicted = [
        predict(features.iloc[train], target.iloc[train], features.iloc[test], regression)
        for train, test in splits
    ]
    truth = target.iloc[np.concatenate([test for _, test in splits])]
    return (r2_score if regression else accuracy_score)(truth, np.concatenate(predicted))


def line(*cells):
    return f"| {' | '.join(cells)} |"


def measure(folder):
    yield line("Table", "Rows", "Assay", "scikit-learn", "Assay, noise", "scikit-learn, noise")
    yield "|---|--:|--:|--:|--:|--:|"
    scores = []
    for name, features, target in tables(folder):
        regression = name in REGRESSIONS
        scores.append(
            [
                held_out_score(predict, columns, target, regression)
                for columns in (features, with_noise(features))
                for predict in (ours, theirs)
            ]
        )
        title = f"{name} (R2)" if regression else name
        yield line(title, f"{len(target):,}", *(f"{score:.3f}" for score in scores[-1]))
    scores = np.array(scores)
    yield line("**Mean**", "", *(f"**{score:.3f}**" for score in scores.mean(axis=0)))
    yield ""
    for title, lead in zip(
        ("As they are", "With noise"), (scores[:, ::2] - scores[:, 1::2]).T, strict=True
    ):
        wins, losses = (lead > MATCH).sum(), (lead < -MATCH).sum()
        yield (
            f"- {title}: Assay is ahead on {wins}, within {MATCH} on {len(lead) - wins - losses} "
            f"and behind on {losses}. It is level or ahead, to the last digit, on "
            f"{(lead >= 0).sum()} of {len(lead)}."
        )


METHOD = f"""
Accuracy, or R2, on held-out rows: every third in turn for tables under {SMALL:,} rows, and one
third for the rest. Assay gets the raw table and no options. scikit-learn gets median imputation,
standardising, one-hot encoding and a five-fold grid search over nine values of k from 1 to 30 and
both votes. "Noise" adds {NOISE_COLUMNS} columns of Gaussian noise. A gap of 0.01 is about two
rows of the smallest tables. Run it with `python -m benchmarks.knn_quality FOLDER`."""


def rewrite(page, block):
    text = page.read_text(encoding="utf-8") if page.exists() else "# Benchmarks\n"
    if OPENING not in text:
        text += f"\n## Quality of k-NN's defaults\n\n{OPENING}\n{CLOSING}\n"
    before, rest = text.split(OPENING, 1)
    after = rest.split(CLOSING, 1)[1]
    with atomic_write(page) as file:
        file.write(f"{before}{OPENING}\n{block}\n{CLOSING}{after}".encode())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    lines = []
    warnings.simplefilter("ignore")
    for text in measure(parser.parse_args().folder):
        print(text, flush=True)
        lines.append(text)
    rewrite(PAGE, "\n".join([*lines, METHOD]))


if __name__ == "__main__":
    main()
