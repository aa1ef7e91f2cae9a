"""Shards on workers give exactly one machine's neighbours, ties included."""

import numpy as np
import polars as pl
import pytest

import assay
from assay.cli import main
from assay.knn.voting import workers

RNG = np.random.default_rng(0)
# Few distinct values, so that nearly every neighbourhood ends in a tie.
ROWS, QUERIES = RNG.integers(0, 4, (1200, 4)), RNG.integers(0, 4, (300, 4))
CLASSES = RNG.integers(0, 3, 1200)
# In megabytes: about 200 rows a shard.
SHARD = 0.025


def saved(folder, ties="share"):
    model = assay.KNN(k=7, vote="uniform", scale="none", ties=ties).fit(ROWS, CLASSES)
    model.save(folder / "model.knn")
    return model, folder / "model.knn"


def assert_brute_force(found, k=7):
    distances = np.sqrt(((QUERIES[:, None] - ROWS) ** 2).sum(axis=2))
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
    assert (found.indices == nearest).all()
    assert (found.distances == np.take_along_axis(distances, nearest, axis=1)).all()


@pytest.mark.parametrize(("memory", "ties"), [(512, "first"), (SHARD, "share")])
def test_workers_find_the_same_neighbours_and_votes(memory, ties, client, tmp_path):
    alone, path = saved(tmp_path, ties)
    spread = assay.KNN.load(path, memory=memory, scheduler=client)
    assert_brute_force(spread.neighbors(QUERIES))
    assert (spread.predict_proba(QUERIES) == alone.predict_proba(QUERIES)).all()
    assert (spread.predict(QUERIES) == alone.predict(QUERIES)).all()
    near = [pl.concat(each.neighbor_batches(QUERIES[:70], radius=1)) for each in (spread, alone)]
    assert near[0].equals(near[1])
    held = [[key for key in keys if key.startswith("built")] for keys in client.has_what().values()]
    assert sum(map(len, held)) >= (2 if memory > 1 else 6)


def test_workers_filter_and_weigh_as_one_machine_does(client, tmp_path):
    alone = assay.KNN(k=7, vote="uniform", distance="inner_product")
    alone.fit(ROWS, CLASSES, weight=np.arange(1, 1201) / 7).save(tmp_path / "model.knn")
    spread = assay.KNN.load(tmp_path / "model.knn", memory=SHARD, scheduler=client)
    assert (spread.predict_proba(QUERIES) == alone.predict_proba(QUERIES)).all()
    table = np.where(ROWS[:, 0] == 2, -QUERIES @ ROWS.T, np.inf)
    found = spread.neighbors(QUERIES, where={"x0": 2}).indices
    assert (found == table.argsort(kind="stable")[:, :7]).all()


def test_workers_map_a_large_model_and_notice_another(client, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "SHARED_BYTES", 0)
    _, path = saved(tmp_path)
    first, second = (assay.KNN.load(path, memory=SHARD, scheduler=client) for _ in range(2))
    assert_brute_force(first.neighbors(QUERIES))
    saved(tmp_path, "first")
    with pytest.raises(assay.InputError, match="another model there"):
        second.neighbors(QUERIES)


def test_the_command_writes_the_same_file(client, tmp_path, capsys):
    _, path = saved(tmp_path)
    written = []
    for more in ([], ["--scheduler", client.scheduler.address, "--memory", str(4 * SHARD)]):
        assert main(["knn", "neighbors", str(path), *more]) == 0
        written.append(capsys.readouterr().out)
    assert written[0] == written[1]
    assert written[0].count("\n") == 1 + 7 * len(ROWS)
