"""A quick, seeded part of the simulation of rankings."""

import numpy as np

from benchmarks.simulation import gates
from benchmarks.simulation.groups import ranking
from benchmarks.simulation.product import ASSAY
from benchmarks.simulation.running import excess, rates_of


def test_the_gate_keeps_its_risk_and_its_power(monkeypatch):
    monkeypatch.setattr(gates, "ORACLE_DRAWS", 300)
    monkeypatch.setattr(ranking, "POPULATION", 1000)
    world = ranking.RankingGate("", "ndcg@10", ranking.Queries(2, grades=3), 50, {})
    rates = rates_of(world.outcomes(24, np.random.default_rng(0)))
    assert max(excess(kind, rate) for (kind, _), rate in rates.items()) <= 3
    assert rates["power", ASSAY].share > 0.5
