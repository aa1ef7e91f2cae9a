"""A result of every kind that has a report."""

import functools
from pathlib import Path

import numpy as np
import polars as pl

import assay

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "data"
HOSTILE = [
    "<script>alert(1)</script>",
    "=1+1",
    "[red]x[/red]",
    "$x_{$",
    "a|b",
    "\x1b[31mred",
    "**b** `c` [d](e)",
    "_é猫 :smile: &amp;",
]


def diagnosis(**options):
    return assay.evaluate(EXAMPLES / "diagnosis.csv", **options)


def hostile_classes():
    frame = pl.DataFrame({"<i>t</i>": HOSTILE * 4, "p": HOSTILE * 3 + HOSTILE[::-1]})
    frame = frame.with_columns(pl.Series("</summary><img src=x>", sorted(HOSTILE * 4)))
    return assay.evaluate(frame, truth="<i>t</i>", pred="p", by="</summary><img src=x>")


def hostile_scores():
    truth = [HOSTILE[0], HOSTILE[3]] * 10
    return assay.evaluate(truth=truth, score=np.linspace(0.9, 0.1, 20), positive=HOSTILE[3])


def many_classes(classes=100):
    random = np.random.default_rng(0)
    truth = np.arange(classes * 20) % classes
    pred = np.where(random.random(len(truth)) < 0.8, truth, random.permutation(truth))
    names = np.array([f"class {index}" for index in range(classes)])
    return assay.evaluate(truth=names[truth], pred=names[pred])


def long_names():
    topics = ["billing", "delivery", "returns", "warranty", "login", "privacy", "pricing"]
    names = np.array([f"Customer complaint about {each} (escalated twice)" for each in topics])
    truth, logits = np.arange(700) % 7, np.random.default_rng(0).normal(size=(700, 7))
    logits[np.arange(700), truth] += 0.5 + 0.6 * truth
    scores = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return assay.evaluate(truth=names[truth], score=scores, labels=names)


def eight_models():
    random, truth = np.random.default_rng(0), np.arange(200) % 2
    scores = {f"gradient_boosting_{at}": truth + random.normal(size=200) for at in range(8)}
    return assay.compare(truth=truth, score=scores, threshold=0.5)


def tags():
    random, names = np.random.default_rng(0), np.array(["politics", "sport", "tech", "law"])
    truth, pred = ([names[row].tolist() for row in random.random((400, 4)) < 0.4] for _ in "tp")
    table = pl.DataFrame({"id": range(1000, 1400), "truth": truth, "pred": pred})
    return assay.evaluate(table, task="multilabel")


def many_numbers():
    actual, noise = np.random.default_rng(0).normal(size=(2, 20_000))
    return assay.evaluate(truth=actual, pred=actual + noise / 3)


@functools.cache
def penguin_model():
    table = pl.read_csv(EXAMPLES / "penguins.csv", null_values="NA")
    table = table.select("species", "bill_length_mm", "flipper_length_mm").drop_nulls()
    return assay.KNN(scale="standard").fit(table, target="species")


def pixel_model():
    return assay.KNN(k=3, scale="none").fit(digits().head(300), target="digit")


def digits():
    return pl.read_csv(EXAMPLES / "digits_train.csv")


KINDS = {
    "counts": lambda: assay.from_counts(tp=80, fn=10, fp=5, tn=105),
    "undefined": lambda: assay.from_counts(tp=0, fn=10, fp=0, tn=990, require="precision>=0.5"),
    "scores": lambda: diagnosis(cost="fp=5,fn=100", require="recall>=0.95", by="radius"),
    "classes": lambda: assay.evaluate(EXAMPLES / "digits_predictions.csv"),
    "many classes": many_classes,
    "long names": long_names,
    "eight models": eight_models,
    "regression": lambda: assay.evaluate(EXAMPLES / "progression.csv", by="sex"),
    "many numbers": many_numbers,
    "tags": tags,
    "ones": lambda: assay.evaluate(value=np.arange(200) % 4 > 0),
    "hostile classes": hostile_classes,
    "hostile scores": hostile_scores,
    "comparison": lambda: assay.compare(
        EXAMPLES / "two_models.csv", truth="truth", score=["logistic", "tree"], metric="roc_auc"
    ),
    "fit": lambda: penguin_model().report(),
    "explanation": lambda: penguin_model().explain(
        {"bill_length_mm": 44, "flipper_length_mm": 196}
    ),
    "pixels": lambda: pixel_model().explain(digits()[400], image="8x8"),
    "audit": lambda: penguin_model().audit(),
}


@functools.cache
def result_of(kind):
    return KINDS[kind]()
