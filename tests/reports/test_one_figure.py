"""A metric has one figure throughout a report, in its sentences as in its tables."""

import html
import json
import re

import numpy as np
import pytest

import assay
from assay.catalogue.registry import METRICS

NUMBER = r"-?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]\d+)?%?"
# What stands between a metric's name and its value: in a table, a sentence or a list.
BETWEEN = r"(?: is |:? |[ |*]+)"


def formats(result, folder, page):
    found = {"terminal": repr(result)}
    for ending in ("md", "json", "html") if page else ("md", "json"):
        result.save(path := folder / f"report.{ending}")
        found[ending] = path.read_text("utf-8")
    data = json.loads(found["json"])
    sentences = [*data["conclusion"].values(), *(each["reason"] for each in data["requirements"])]
    found["json"] = " ".join([*sentences, *(each["message"] for each in data["findings"])])
    if page:
        text = re.sub(r"(?s)<(svg|script|style)\b.*?</\1>", "", found["html"])
        found["html"] = html.unescape(re.sub(r"<[^>]*>", " ", text))
    return {name: " ".join(text.split()) for name, text in found.items()}


def figures(text, name):
    title = re.escape(METRICS[name].title)
    return re.findall(rf"(?i)(?<!balanced )(?<!average )\b{title}{BETWEEN}({NUMBER})", text)


def assert_one_figure(result, names, folder, page=False):
    texts = formats(result, folder, page)
    for name in names:
        found = {where: set(figures(text, name)) for where, text in texts.items()}
        assert len(set.union(*found.values())) == 1, (name, found)
        (figure,) = found["terminal"]
        digits = figure.replace(",", "").removesuffix("%")
        value = result[name].value * (100 if figure.endswith("%") else 1)
        half_a_digit = 0.5001 * 10.0 ** -len(digits.partition(".")[2])
        assert float(digits) == pytest.approx(value, abs=half_a_digit, rel=0.05 * (value > 100))
    assert figures(texts["json"], result.measure)


def test_a_share_that_falls_on_a_half(tmp_path):
    result = assay.from_counts(tp=130, fn=30, fp=5, tn=105, require="recall>0.7")
    assert_one_figure(result, ["recall"], tmp_path, page=True)
    everything = " ".join([*formats(result, tmp_path, page=True).values(), result.steps()])
    assert len(set(re.findall(r"81\.[23]\d*%", everything))) == 1


@pytest.mark.parametrize("seed", range(30))
def test_random_matrices(seed, tmp_path):
    rng = np.random.default_rng(seed)
    # Shares of 16, 80 or 160 often end in a 5, where ways of rounding part.
    positives, negatives = rng.choice([16, 80, 160, 2000, 40_000], 2).tolist()
    tp, tn = (int(rng.integers(size // 8, size)) for size in (positives, negatives))
    name = ["recall", "precision", "accuracy"][seed % 3]
    counts = {"tp": tp, "fn": positives - tp, "fp": negatives - tn, "tn": tn}
    near = round(assay.from_counts(**counts)[name].value, 2)
    result = assay.from_counts(**counts, require=f"{name}>={near if seed % 2 else 0.1}")
    assert_one_figure(result, ["recall", "precision", "accuracy", "f1"], tmp_path, seed < 2)


@pytest.mark.parametrize("seed", range(20))
def test_random_regressions(seed, tmp_path):
    rng = np.random.default_rng(seed)
    actual, noise = rng.normal(size=(2, rng.choice([12, 300, 5000]))) * 10.0 ** rng.integers(-3, 6)
    given = {"truth": actual, "pred": actual + noise * rng.uniform(0.1, 0.8) + noise.std() / 4}
    require = f"mae<={np.abs(given['pred'] - actual).mean():.2g}" if seed % 2 else None
    result = assay.evaluate(**given, require=require)
    assert_one_figure(result, ["mae", "rmse", "r2"], tmp_path, page=seed == 0)
    off_by = re.findall(rf"off by ({NUMBER}) on average", repr(result))
    assert set(off_by) <= set(figures(repr(result), "mae"))
    assert off_by or require
