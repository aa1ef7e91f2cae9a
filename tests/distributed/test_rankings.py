"""Rankings on workers in other processes."""

import pytest

import assay
from tests.distributed.test_evaluating import lazy
from tests.ranking.worlds import assert_equals_trec_eval, world


def test_rankings_whose_queries_are_split_between_parts(client, tmp_path):
    run, truth = world(0, text=True)
    for at, rows in enumerate(run.iter_slices(len(run) // 2 + 1)):
        rows.write_csv(tmp_path / f"{at}.csv")
    expected = assay.evaluate(run, truth_file=truth, task="ranking")
    for data, judged in ((tmp_path, truth), (lazy(run, 2), lazy(truth, 2))):
        found = assay.evaluate(data, truth_file=judged, task="ranking", scheduler=client)
        assert_equals_trec_eval(found, run, truth)
        assert found["ndcg@10"].low == pytest.approx(expected["ndcg@10"].low)
        assert found.baseline == pytest.approx(expected.baseline)
