"""A worker dies midway, with finished work in its memory. No row is lost or counted twice."""

import pytest
from distributed import Client

import assay
from tests.distributed.conftest import cluster
from tests.distributed.crash import Crash
from tests.distributed.test_evaluating import lazy, tables
from tests.distributed.test_searching import QUERIES, SHARD, assert_brute_force, saved
from tests.streaming.test_splits import EVERY, FRAME, whole
from tests.streaming.worlds import assert_same, assert_same_estimate


@pytest.fixture(scope="module")
def fragile(tmp_path_factory):
    orders = tmp_path_factory.mktemp("orders")
    with cluster() as running, Client(running, set_as_default=False) as connected:
        connected.register_plugin(Crash(orders))
        yield connected, orders


@pytest.fixture
def crashing(fragile):
    client, orders = fragile

    def during(kind):
        (orders / kind).touch()
        return client

    yield during
    assert not list(orders.iterdir()), "no worker died"


def test_evaluation(crashing):
    name, client = "weighted clustered scores", crashing("summarise_part")
    assert_same(assay.evaluate(lazy(parts=8), **EVERY[name], scheduler=client), whole(name))


def test_comparison_across_a_join(crashing, tmp_path):
    options = tables(tmp_path) | {"data": lazy(FRAME.select("case", "risk", "rival"), 4)}
    options |= {"score": ["risk", "rival"], "cluster": "patient"}
    found = assay.compare(**options, scheduler=crashing("join"))
    expected = assay.compare(FRAME, truth="ill", score=["risk", "rival"], cluster="patient")
    assert_same_estimate(found.pairs[0].difference, expected.pairs[0].difference, noise=1e-9)
    assert_same(found.models[0].evaluation, expected.models[0].evaluation)


def test_sharded_search(crashing, tmp_path):
    model = assay.KNN.load(saved(tmp_path)[1], memory=SHARD, scheduler=crashing("search"))
    assert_brute_force(model.neighbors(QUERIES))
