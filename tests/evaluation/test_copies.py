"""Copied rows do not earn a pass, and rows that coincide by chance do not lose one."""

import numpy as np
import polars as pl
import pytest

import assay

BAR = "mae<=1.115"


def day(seed, rows=150):
    """The mean error is exactly 1, which 150 rows cannot prove to be under the bar and 225 can."""
    rng = np.random.default_rng(seed)
    truth, errors = rng.normal(10, 3, rows), rng.normal(size=75)
    errors = np.concatenate([rng.permutation(errors) for _ in range(rows // 75)])
    return pl.DataFrame({"truth": truth, "pred": truth + errors / np.abs(errors).mean()})


def withheld(result):
    return [finding.code for finding in result.findings if finding.withholds]


@pytest.mark.parametrize(
    "copy",
    [
        lambda rows: rows,
        lambda rows: rows.reverse(),
        lambda rows: rows.sample(fraction=1, shuffle=True, seed=0),
        lambda rows: rows[75:],
        lambda rows: rows[:75].reverse(),
        lambda rows: pl.concat([rows] * 9),
        lambda rows: pl.concat([rows[: 30 * days] for days in range(1, 5)]),
    ],
    ids=["whole", "reversed", "shuffled", "overlap", "reversed overlap", "tenfold", "cumulative"],
)
@pytest.mark.parametrize("dated", [False, True])
def test_a_pass_that_rests_on_copies_is_withheld(copy, dated):
    rows = day(0)
    if dated:
        rows = rows.with_columns(date=np.datetime64("2024-01-01") + np.arange(150) % 3)
    assert assay.evaluate(rows, require=BAR).verdict == "unproven"
    assert "rows-counted-twice" in withheld(
        assay.evaluate(pl.concat([rows, copy(rows)]), require=BAR)
    )


@pytest.mark.parametrize(("name", "groups"), [("id", 300), ("site_id", 3), ("zip_code", 3)])
def test_an_id_does_not_hide_copies(name, groups):
    rows = pl.concat([day(0)] * 2).with_columns(**{name: np.arange(300) % groups})
    assert withheld(assay.evaluate(rows, require=BAR)) == ["rows-counted-twice"]


def test_a_design_that_cycles_through_a_grid_is_no_copy():
    doses = np.arange(400) % 100 / 100
    assert assay.evaluate(value=doses, require="mean>=0.46").verdict == "pass"


def test_as_many_fresh_rows_pass():
    assert assay.evaluate(day(0, 225), require=BAR).verdict == "pass"


def test_overlapping_summaries_are_found_when_merged():
    first, second = assay.Evaluator(), assay.Evaluator()
    first.update(day(0))
    second.update(day(0)[75:])
    assert withheld(first.merge(second).result(require=BAR)) == ["rows-counted-twice"]


@pytest.mark.parametrize("levels", [3, 20, 500])
@pytest.mark.parametrize("ordered", [False, True])
def test_scores_with_few_levels_are_not_copies(levels, ordered):
    rng = np.random.default_rng(levels)
    scores = (rng.integers(levels, size=20_000) + 0.5) / levels
    scores = np.sort(scores) if ordered else scores
    result = assay.evaluate(truth=rng.random(20_000) < scores, score=scores, require="roc_auc>=0.7")
    assert "rows-counted-twice" not in [finding.code for finding in result.findings]
