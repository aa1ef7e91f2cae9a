"""Any split into batches, merged in any order, equals the whole."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.summaries.ranks import Ranks
from assay.summaries.tally import Tally
from tests.streaming import worlds
from tests.streaming.worlds import STEADY, TURNING, assert_same, assert_same_estimate, split

FRAME = worlds.table()
EVERY = STEADY | TURNING


@cache
def whole(name):
    return assay.evaluate(FRAME, **EVERY[name])


def files(folder, pieces):
    for at, piece in enumerate(pieces):
        path = folder / f"part{at}.{'csv' if at % 2 else 'parquet'}"
        piece.write_csv(path) if at % 2 else piece.write_parquet(path)
    return folder


@pytest.mark.parametrize("name", EVERY)
def test_streamed_files_equal_the_whole(name, shrink, tmp_path, monkeypatch):
    expected = whole(name)
    shrink()
    monkeypatch.setattr("assay.streaming.executor._LARGE_INPUT", 0)
    assert_same(assay.evaluate(files(tmp_path, split(FRAME, len(name))), **EVERY[name]), expected)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", STEADY)
def test_evaluators_merged_in_any_order_equal_the_whole(name, seed, shrink, tmp_path):
    expected, rng = whole(name), np.random.default_rng([seed, len(name)])
    shrink()
    # Sorted rows give each batch other classes, in another order.
    frame = FRAME.sort("kind", "ill", descending=True) if seed else FRAME
    if seed or "cluster" in STEADY[name]:
        frame = worlds.named_columns(frame, STEADY[name])
    pending = [assay.Evaluator(**STEADY[name]).update(piece) for piece in split(frame, seed)]
    while len(pending) > 1:
        first, second = (pending.pop(rng.integers(len(pending))) for _ in range(2))
        second.save(tmp_path / "summary")
        pending.append(first.merge(assay.Evaluator.load(tmp_path / "summary")))
    assert_same(pending[0].result(), expected)


@pytest.mark.parametrize(
    "name", ["scores", "margins", "weighted clustered scores", "late class with scores", "numbers"]
)
def test_binned_ranks_stay_within_their_error_bound(name, shrink, tmp_path):
    frame = worlds.named_columns(worlds.table(12_000, seed=1), STEADY[name])
    expected = assay.evaluate(frame, **STEADY[name])
    shrink(held=500, exact=2000)
    found = assay.evaluate(files(tmp_path, split(frame, 2)), **STEADY[name])
    bounds = {n: e.error_bound for n, e in found.metrics.items() if e.error_bound}
    assert bounds
    assert set(bounds) <= {
        "roc_auc",
        "roc_auc_ovr",
        "roc_auc_ovo",
        "average_precision",
        "median_ae",
    }
    assert "binned" in [finding.code for finding in found.findings]
    assert_same(found, expected, noise=0.5)


def test_few_distinct_scores_stay_exact_at_any_size(shrink, tmp_path):
    frame = FRAME.with_columns(pl.col("risk").round(2))
    expected = assay.evaluate(frame, **worlds.SCORES)
    shrink(exact=100)
    found = assay.evaluate(files(tmp_path, split(frame, 0)), **worlds.SCORES)
    assert found["roc_auc"].error_bound is None
    assert_same(found, expected)


@pytest.mark.parametrize("extra", [{}, {"cluster": "patient", "weight": "mass"}])
def test_a_streamed_comparison_equals_the_whole(extra, shrink, tmp_path):
    options = {"truth": "ill", "score": ["risk", "rival"], "metric": "roc_auc", **extra}
    frame = worlds.named_columns(worlds.table(6000), options)
    expected = assay.compare(frame, **options)
    shrink()
    found = assay.compare(str(files(tmp_path, split(frame, 3))), **options)
    assert_same_estimate(found.pairs[0].difference, expected.pairs[0].difference, noise=0.1)
    assert found.winner == expected.winner == "risk"


def test_the_sample_and_the_worst_rows_do_not_depend_on_the_batches(shrink, tmp_path, monkeypatch):
    FRAME.write_parquet(path := tmp_path / "rows.parquet")
    shrink(sampled=100)
    results = []
    for rows in (2000, 700, 90):
        monkeypatch.setattr("assay.tables.limits.CHUNK_ROWS", rows)
        results.append(assay.evaluate(path, **worlds.SCORES, id="case"))
    for result in results:
        kept = result.scored_rows
        assert len(kept.actual) == 100
        assert list(kept.ids) == list(results[0].scored_rows.ids)
        assert kept.actual.tolist() == [
            1 - FRAME["ill"][FRAME["case"].index_of(i)] for i in kept.ids
        ]
        assert result.worst_rows == results[0].worst_rows


def test_dropped_rows_are_counted_across_batches(shrink, tmp_path):
    holes = pl.when(pl.int_range(pl.len()).is_between(100, 399).not_()).then("risk")
    frame = FRAME.with_columns(holes.alias("risk"))
    expected = assay.evaluate(frame, **worlds.SCORES, drop_missing=True)
    shrink()
    found = assay.evaluate(
        files(tmp_path, frame.iter_slices(150)), **worlds.SCORES, drop_missing=True
    )
    assert found.rows.dropped == 300
    assert_same(found, expected)


NUMBERS = st.floats(-1e6, 1e6) | st.sampled_from([0.0, -0.0, 0.5, 0.3, -0.3, -0.5])


@given(
    st.lists(st.lists(NUMBERS, max_size=40), min_size=1, max_size=4),
    st.integers(6, 30),
    st.sampled_from([None, 0.0, 0.3, 0.5, -0.3, -0.5]),
)
def test_bins_keep_order_and_never_cross_the_threshold(parts, levels, pin):
    def ranks(values):
        tally = Tally({}, {"weight": np.ones(len(values))})
        return Ranks.of(np.array(values, float), tally, pin, levels)

    values = np.array([value for part in parts for value in part], float)
    merged = Ranks.joined([ranks(part) for part in parts]).binned(levels)
    binned = merged.values[merged.tally.keys["level"]]
    assert len(merged.values) <= levels + 1
    assert (np.diff(merged.values) > 0).all()
    assert (np.diff(binned[np.argsort(values)]) >= 0).all()
    assert all(abs(a - b) <= merged.bin_width(a) for a, b in zip(values, binned, strict=True))
    if pin is not None:
        assert ((binned >= pin) == (values >= pin)).all()


def test_weak_segments_and_a_chosen_threshold_survive_streaming(shrink, tmp_path):
    frame = FRAME.select(
        "ill", "age", "site", risk=pl.when(site="east").then(0.4).otherwise("risk")
    )
    options = {**worlds.SCORES, "find_weak": True, "threshold": "auto", "require": "recall>=0.6"}
    expected = assay.evaluate(frame, **options)
    shrink()
    assay.evaluate(files(tmp_path, split(frame, 0)), **options, save_summary=tmp_path / "_saved")
    found = assay.Evaluator.load(tmp_path / "_saved").result()
    assert_same(found, expected)
    assert expected.weak_segments
    assert found.weak_segments == expected.weak_segments


def test_a_large_class_number_may_follow_small_ones(tmp_path, monkeypatch):
    monkeypatch.setattr("assay.tables.limits.LARGE_FILE_BYTES", 0)
    (path := tmp_path / "rows.csv").write_text("truth,pred\n" + "0,0\n1,1\n" * 300 + "257,1\n")
    result = assay.evaluate(path, task="multiclass")
    assert result.labels == (0, 1, 257)
    assert result["accuracy"].value == 600 / 601
