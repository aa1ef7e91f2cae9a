"""A requirement is judged on the very column, and on every value, that it names."""

import numpy as np
import polars as pl
import pytest

import assay
from assay import Evaluator, InputError
from assay.cli import main

SITE, TRUTH = np.repeat(np.arange(1, 41), 100), np.arange(4000) % 2
GOOD = pl.DataFrame({"site": SITE, "truth": TRUTH, "pred": TRUTH})
BAD = GOOD.with_columns(pred=TRUTH * (SITE != 17))
EACH = "recall[site=*]>=0.85"


def codes(result):
    return {each.code for each in result.findings}


@pytest.mark.parametrize(
    "sites", [SITE, SITE / 4, SITE * 10**6, [f"{at:02}" for at in SITE]], ids=type
)
def test_every_numbered_site_is_judged(sites):
    result = assay.evaluate(BAD.with_columns(site=pl.Series(sites)), require=EACH)
    assert sorted(each.verdict for each in result.requirements) == ["fail"] + ["pass"] * 39
    assert assay.evaluate(GOOD.with_columns(site=pl.Series(sites)), require=EACH).verdict == "pass"


@pytest.mark.parametrize("name", ["site", "age"])
def test_one_value_can_be_named(name):
    table, needs = BAD.rename({"site": name}), [f"recall[{name}={at}]>=0.85" for at in (17, 18)]
    assert [r.verdict for r in assay.evaluate(table, require=needs).requirements] == [
        "fail",
        "pass",
    ]


def test_ranges_stay_where_they_were_asked_for():
    result = assay.evaluate(BAD, by="site:21", require=EACH)
    assert [each.value for each in result.requirements] == [0.95, 1]
    assert "judged-by-range" not in codes(result)
    first = assay.evaluate(BAD, by="site").slices[0].value
    assert assay.evaluate(BAD, require=f"recall[site={first}]>=0.85").verdict == "pass"


@pytest.mark.parametrize(
    ("name", "values"),
    [("age", SITE), ("x", SITE + np.arange(4000) / 4001), ("sqft", np.arange(4000) * 7)],
)
def test_a_measurement_is_judged_in_ranges_and_the_report_says_so(name, values):
    result = assay.evaluate(GOOD.with_columns(**{name: values}), require=f"recall[{name}=*]>=0.85")
    assert (result.verdict, len(result.requirements)) == ("pass", 4)
    assert "judged-by-range" in codes(result)


def test_a_weak_value_cannot_hide_in_a_range_of_a_measurement():
    result = assay.evaluate(BAD.rename({"site": "size"}), require="recall[size=*]>=0.8")
    assert [(each.scope, each.verdict) for each in result.requirements][4:] == [("size=17", "fail")]
    assert {each.verdict for each in result.requirements[:4]} == {"pass"}
    own = assay.evaluate(BAD.rename({"site": "size"}), by="size:21", require="recall[size=*]>=0.8")
    assert own.verdict == "pass"


def test_too_many_codes_are_refused():
    with pytest.raises(InputError, match="set ranges"):
        assay.evaluate(GOOD.with_columns(site=np.arange(4000) // 2), require=EACH)


def test_summaries_answer_for_every_value_only_if_they_kept_each(shrink, tmp_path):
    def saved(**options):
        running = Evaluator(by="site", **options)
        for piece in BAD.sample(fraction=1, shuffle=True, seed=0).iter_slices(1000):
            running.update(piece)
        running.save(tmp_path / "saved")
        return Evaluator.load(tmp_path / "saved")

    assert saved().result(require=EACH).verdict == "fail"
    shrink()
    with pytest.raises(InputError, match=r"site:\*"):
        saved().result(require=EACH)
    assert saved(require=EACH).result().verdict == "fail"
    assert len(saved(require=EACH).result(require="recall>=0.5").slices) == 40


def test_a_subgroup_with_no_weight_withholds_a_pass_on_every_one():
    table = BAD.with_columns(w=(SITE != 17) * 1.0)
    result = assay.evaluate(table, weight="w", require=[EACH, "recall>=0.85"])
    assert [each.verdict for each in result.requirements] == ["unproven"] * 39 + ["pass"]
    accepted = assay.evaluate(table, weight="w", require=EACH, accept="subgroup-has-no-weight")
    assert accepted.verdict == "pass"


@pytest.mark.parametrize("name", ["site", "age"])
def test_the_blanks_are_a_subgroup(name):
    table = BAD.with_columns(pl.when(pl.col("site") != 17).then("site").alias(name))
    assert assay.evaluate(table, require=f"recall[{name}=*]>=0.85").verdict == "fail"


@pytest.mark.parametrize("pair", [("1", "01"), ("a", "A"), ("a+", "a-")])
def test_values_that_look_alike_are_told_apart(pair):
    table = BAD.with_columns(site=np.where(SITE == 17, *pair))
    needs = [*(f"recall[site={value}]>=0.85" for value in pair)]
    assert [r.value for r in assay.evaluate(table, require=needs).requirements] == [0, 1]
    classes = {"truth": [*pair, "z"] * 9, "pred": ["z", pair[1], "z"] * 9}
    needs = [f"recall[{value}]>=0.5" for value in pair]
    assert [r.value for r in assay.evaluate(classes, require=needs).requirements] == [0, 1]


PAIRS = [("ER+", "ER-"), ("Arm", "arm"), ("a_b", "a.b"), ("m²", "m2"), ("d 1.5", "d 15")]


@pytest.mark.parametrize(("sound", "weak"), PAIRS)
def test_columns_that_look_alike_are_told_apart_on_every_route(sound, weak, tmp_path):
    table = BAD.with_columns(**{sound: SITE > 0, weak: SITE == 17})
    needs = [f"recall[{name}=*]>=0.85" for name in (sound, weak)]
    verdicts = [each.verdict for each in assay.evaluate(table, require=needs).requirements]
    assert verdicts == ["pass", "pass", "fail"]
    table.write_csv(rows := tmp_path / "rows.csv")
    (config := tmp_path / "gate.toml").write_text(f"require = {needs}", "utf-8")
    assert main(["report", str(rows), "--config", str(config)]) == 1
    result = assay.evaluate(table, by=sound, save_summary=tmp_path / "saved")
    assert f"recall[{sound}=true]" in result
    assert f"recall[{weak}=true]" not in result
    with pytest.raises(InputError, match="needs the subgroups"):
        Evaluator.load(tmp_path / "saved").result(require=needs[1])


def test_a_loose_spelling_finds_one_column_or_none():
    table = GOOD.with_columns(**{"ER+": SITE > 20, "Trial arm": SITE > 9})
    assert len(assay.evaluate(table, by=["er+", "trial-arm"]).slices) == 4
    with pytest.raises(InputError, match="no column 'ER-'"):
        assay.evaluate(table, require="recall[ER-=*]>=0.5")
    with pytest.raises(InputError, match="could mean"):
        assay.evaluate(table.with_columns(**{"ER-": SITE > 5}), require="recall[ER=*]>=0.5")


def test_a_neighbour_model_is_held_to_every_site():
    table = BAD[::3].select("site", "truth", x=pl.col("pred") * 1e4 + np.linspace(0, 1, 1334))
    table = table.with_columns(
        truth=pl.when(site=17).then(np.arange(1334) % 4 == 0).otherwise("truth")
    )
    model = assay.KNN(k=9).fit(table, target="truth")
    found = model.evaluate(require="recall[site=*]>=0.6").requirements
    assert len(found) == 40
    assert [each.scope for each in found if each.verdict == "fail"] == ["site=17"]
