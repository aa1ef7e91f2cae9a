"""A model is not signed off on rows that it has seen. Each case has an honest twin."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

from assay import KNN
from tests.knn.conftest import plain

GATE = "accuracy>=0.85"


def table(seed, learnable=True, rows=400):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    y = a + b > 0 if learnable else random.random(rows) < 0.5
    return pl.DataFrame({"a": a, "b": b, "y": y * 1})


def withheld(train, test=None, cluster=None, **options):
    model = KNN(k=1, scale="none", vote="uniform").fit(train, "y", cluster=cluster)
    fit, evaluation = (
        call(test, require=GATE, **options) for call in (model.report, model.evaluate)
    )
    codes = [each.code for each in fit.findings if each.withholds]
    assert codes == [each.code for each in evaluation.findings if each.withholds]
    assert fit.verdict == evaluation.verdict == ("unproven" if codes else "pass")
    return codes


def test_test_rows_that_are_training_rows():
    noise = table(0, learnable=False)
    assert withheld(noise, noise) == ["test-rows-in-training"]
    assert withheld(noise, noise, accept="test-rows-in-training") == []
    assert withheld(table(0), pl.concat([table(1), table(0).head(20)])) == []


def test_rows_that_match_by_chance_among_few_possible_ones():
    def bits(seed):
        a, b, c = np.random.default_rng(seed).integers(2, size=(3, 300))
        return {"a": a, "b": b, "c": c, "y": (a + b + c) // 2}

    assert withheld(bits(0), bits(1)) == withheld(bits(0)) == []


def test_repeated_training_rows():
    assert withheld(pl.concat([table(0, learnable=False)] * 2)) == ["repeated-rows"]
    assert withheld(pl.concat([table(0), table(0).head(30)])) == []


def test_clusters_that_were_trained_on():
    def tied(seed, first):
        return table(seed).with_columns(unit=pl.int_range(400) + first)

    assert withheld(tied(0, 0), tied(1, 0), "unit") == ["test-clusters-in-training"]
    assert withheld(tied(0, 0), tied(1, 390), "unit") == []


def test_a_column_that_gives_the_target_away():
    leaky = table(0, learnable=False).with_columns(after=pl.col("y") * 10)
    assert withheld(leaky) == ["target-leak"]
    apart = table(0, learnable=False).with_columns(pl.col("a", "b") + pl.col("y") * 20)
    assert withheld(apart) == []


NEAR_COPIES = {
    "float32": lambda values, _: values.astype(np.float32).astype(float),
    "two decimals": lambda values, _: values.round(2),
    "noise": lambda values, random: values + 1e-4 * random.normal(size=values.shape),
}


def nearly(rows, change, seed=0):
    values = NEAR_COPIES[change](rows.select("a", "b").to_numpy(), np.random.default_rng(seed))
    return rows.with_columns(a=values[:, 0], b=values[:, 1])


@pytest.mark.parametrize("change", NEAR_COPIES)
def test_near_copies_are_leaks_for_the_verdict_and_the_audit_alike(change):
    noise = table(0, learnable=False)
    copied, both = nearly(noise, change), pl.concat([noise, nearly(noise, change)])
    assert withheld(noise, copied) == ["test-rows-in-training"]
    assert withheld(both) == ["repeated-rows"]
    leaks = plain(1).fit(noise, "y").audit(copied).leaks
    assert [(leak.row, leak.exact) for leak in leaks] == [(row, False) for row in range(1, 401)]
    assert np.mean([leak.row == leak.training_row for leak in leaks]) > 0.98
    groups = [set(group.rows) for group in plain(1).fit(both, "y").audit().duplicates]
    assert all(any({row, row + 400} <= group for group in groups) for row in range(1, 401))
    assert withheld(table(0), nearly(table(1), change)) == []
    assert withheld(table(0), pl.concat([table(1), nearly(table(0).head(20), change)])) == []


def test_rounding_as_coarse_as_the_rows_are_dense():
    def coarse(rows):
        return rows.with_columns(pl.col("a", "b").round(1))

    noise = table(0, learnable=False)
    for train, test in ((noise, coarse(noise)), (coarse(noise), noise)):
        assert (
            plain(1).fit(train, "y").evaluate(test, require="accuracy>=0.7").verdict == "unproven"
        )
    assert plain(1).fit(table(0), "y").audit(coarse(table(1))).leaks == ()


def test_a_table_of_ten_noisy_versions_of_each_row():
    few = table(0, learnable=False, rows=60)
    assert withheld(pl.concat([nearly(few, "noise", seed) for seed in range(10)])) == [
        "repeated-rows"
    ]


def test_a_doubled_row_is_a_copy_under_cosine_alone():
    X, y = np.random.default_rng(0).normal(size=(300, 5)), np.arange(300) % 2
    cosine = plain(1, distance="cosine").fit(X, y)
    assert cosine.evaluate(2 * X, y, require=GATE).verdict == "unproven"
    assert [leak.training_row for leak in cosine.audit(2 * X[:3]).leaks] == [1, 2, 3]
    assert plain(1).fit(X, y).audit(2 * X).leaks == ()


def test_one_copy_among_many_honest_rows_is_found():
    X = np.random.default_rng(0).normal(size=(900, 4))
    test = np.vstack([X[600:], X[7].astype(np.float32)])
    assert [(k.row, k.training_row) for k in plain(1).fit(X[:600]).audit(test).leaks] == [(301, 8)]


DENSE = {
    "one column": lambda random, n: random.normal(size=(n, 1)),
    "one decimal": lambda random, n: random.normal(size=(n, 2)).round(1),
    "small integers": lambda random, n: random.integers(12, size=(n, 3)),
    "a curve": lambda random, n: random.random((n, 1)) ** np.arange(1, 4),
    "counts and a measure": lambda r, n: np.c_[r.integers(9, size=(n, 2)), r.random(n)],
    "long tails": lambda random, n: np.exp(2 * random.normal(size=(n, 2))),
    "tight classes": lambda r, n: r.normal(size=(n, 3)) + 500 * r.integers(4, size=(n, 1)),
}


@pytest.mark.parametrize("kind", DENSE)
def test_dense_honest_rows_are_no_near_copies(kind):
    X = DENSE[kind](np.random.default_rng(0), 900)
    audit = plain(1).fit(X[:600]).audit(X[600:])
    assert all(each.exact for each in (*audit.leaks, *audit.duplicates))


def test_within_is_a_distance_of_the_model():
    X = np.random.default_rng(0).normal(size=(300, 2))
    audit = plain(1, distance="manhattan").fit(X[:200]).audit(X[200:], within=0.1)
    apart = cdist(X[200:], X[:200], "cityblock")
    close = np.flatnonzero(apart.min(axis=1) <= 0.1)
    assert [(leak.row - 1, leak.training_row - 1) for leak in audit.leaks] == [
        (row, apart[row].argmin()) for row in close
    ]
    paired = np.flatnonzero((cdist(X[:200], X[:200], "cityblock") <= 0.1).sum(axis=1) > 1)
    assert sorted(row - 1 for group in audit.duplicates for row in group.rows) == paired.tolist()


def visits(seed, learnable, name="patient", first=0):
    """Five visits of each patient, alike but no copies."""
    random = np.random.default_rng(seed)
    y = random.random(120) < 0.5
    X = random.normal(size=(120, 6)) + (2.5 * y[:, None] if learnable else 0)
    X = np.repeat(X, 5, axis=0) + 0.25 * random.normal(size=(600, 6))
    who = [f"P{first + at}" for at in np.repeat(np.arange(120), 5)]
    return pl.DataFrame(X).with_columns(pl.Series(name, who), y=np.repeat(y * 1, 5))


@pytest.mark.parametrize(
    ("name", "role"), [("patient", None), ("customer_id", "id"), ("speaker", "ignore")]
)
def test_a_pass_must_hold_with_an_unnamed_entity_held_out(name, role, tmp_path):
    def fitted(rows):
        plain(1).fit(rows, "y", **({role: name} if role else {})).save(tmp_path / "m.knn")
        return KNN.load(tmp_path / "m.knn")

    model = fitted(visits(0, False, name))
    result = model.evaluate(require=GATE, accept="target-leak")
    (finding,) = (each for each in result.findings if each.withholds)
    assert (result.verdict, finding.code) == ("unproven", "rows-repeat")
    assert f"cluster='{name}'" in finding.message
    assert model.evaluate(require=GATE, accept=["rows-repeat", "target-leak"]).verdict == "pass"
    honest = fitted(visits(0, True, name))
    assert honest.evaluate(require=GATE, accept="target-leak").verdict == "pass"


def test_test_rows_of_an_unnamed_entity_that_was_trained_on():
    rows, later = visits(0, False), pl.int_range(600) % 5 == 4
    assert "test-clusters-in-training" in withheld(rows.filter(~later), rows.filter(later))
    assert withheld(visits(0, True), visits(1, True, first=120), accept="target-leak") == []


def test_a_category_is_not_held_out_like_an_entity():
    assert withheld(visits(0, False, "zip_code"), accept="target-leak") == []
