"""A pass must survive every doubt. Each case has an honest twin, which passes."""

import ast
import json
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

import assay
from assay.base.findings import CODES
from assay.cli import main

ROOT = Path(__file__).resolve().parents[2]
RECALL = "recall>=0.9"


def withheld(result):
    codes = [each.code for each in result.findings if each.withholds]
    assert result.verdict == ("unproven" if codes else "pass")
    return codes


def visits(name="id", missed=2, ids=80):
    """Ten rows of each id, which first repeats after them all. Half the ids are positive."""
    id = np.tile(np.arange(ids), 10)
    return pl.DataFrame({name: id, "truth": id % 2, "pred": id % 2 * (id >= 2 * missed)})


def days(seed, memory, count=730):
    noise = np.random.default_rng(seed).normal(size=count + 100) * np.sqrt(1 - memory**2)
    truth, date = np.arange(count) + 0.5, np.datetime64("2024-01-01") + np.arange(count)
    errors = lfilter([1], [1, -memory], noise)[100:]
    frame = pl.DataFrame({"date": date, "truth": truth, "pred": truth + errors})
    return frame.sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize("name", ["id", "question_id", "patient", "userId", "session", "docid"])
def test_an_id_that_repeats_is_judged_as_the_cluster(name):
    assert withheld(assay.evaluate(visits(name), require=RECALL)) == ["rows-repeat"]
    honest = assay.evaluate(visits(name, ids=600), require=RECALL)
    assert withheld(honest) == []
    assert (
        honest.conclusion.headline == "Good enough: it meets the required recall of at least 90%."
    )


def test_repeats_are_found_late_and_in_arrays():
    late = pl.concat(
        [pl.DataFrame({"id": range(100, 400), "truth": 0, "pred": 0}), visits()],
        how="vertical_relaxed",
    )
    assert withheld(assay.evaluate(late, require=RECALL)) == ["rows-repeat"]
    arrays = {name: late[name].to_numpy() for name in late.columns}
    assert withheld(assay.evaluate(**arrays, require=RECALL)) == ["rows-repeat"]


def test_a_wider_entity_than_the_cluster_is_a_doubt_and_a_narrower_is_not():
    rows = visits("patient").with_columns(visit_id=pl.int_range(800) % 400)
    assert withheld(assay.evaluate(rows, cluster="visit_id", require="recall>=0.88")) == [
        "rows-repeat"
    ]
    assert withheld(assay.evaluate(rows, cluster="patient", require="recall>=0.7")) == []


def test_categories_block_only_where_errors_are_alike_within_them():
    row = np.arange(1200)
    truth, site = row % 2, row // 400
    rest = {"truth": truth, "class_id": truth, "model_id": row * 0, "site_id": site}
    even = rest | {"pred": truth * (row % 40 != 1)}
    assert withheld(assay.evaluate(even, require=RECALL)) == []
    gappy = [None if each % 9 == 0 else each // 400 for each in range(1200)]
    assert withheld(assay.evaluate(even | {"site_id": gappy}, require=RECALL)) == []
    bunched = rest | {"pred": truth * (row > 60)}
    result = assay.evaluate(bunched, require=[RECALL, "recall[site_id=1]>=0.9"])
    assert [each.withheld_by for each in result.requirements] == [("rows-repeat",), ()]


@pytest.mark.parametrize("held", [50_000, 40])
def test_batches_and_saved_summaries_keep_their_ids(held, shrink, tmp_path):
    shrink(held)
    for ids, codes in ((80, ["rows-repeat"]), (600, [])):
        running = assay.Evaluator()
        for batch in visits("user_id", ids=ids).iter_slices(ids):
            # One round of visits is like the next, but for its number.
            running.update(batch.with_columns(row_id=pl.int_range(ids) + running.rows))
        running.save(tmp_path / "saved")
        assert withheld(assay.Evaluator.load(tmp_path / "saved").result(require=RECALL)) == codes


def test_rows_are_read_again_where_the_sample_cannot_tell(shrink, tmp_path):
    shrink(40, sampled=60)
    for ids, codes in ((40, ["rows-repeat"]), (600, [])):
        visits(missed=0, ids=ids).write_csv(path := tmp_path / "rows.csv")
        assert withheld(assay.evaluate(path, require="recall>=0.95")) == codes


def test_dask_has_the_same_doubts():
    dd = pytest.importorskip("dask.dataframe")
    for ids, codes in ((80, ["rows-repeat"]), (600, [])):
        frame = dd.from_pandas(visits("user_id", ids=ids).to_pandas(), npartitions=3)
        assert withheld(assay.evaluate(frame, require=RECALL)) == codes


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%Y-%m-%dT09:30:00"])
def test_errors_that_run_together_in_time_are_judged_in_blocks(form):
    for memory, codes in ((0.95, ["errors-run-in-time"]), (0, [])):
        rows = days(1, memory)
        rows = (
            rows.with_columns(pl.col("date").cast(pl.Datetime).dt.strftime(form)) if form else rows
        )
        errors = (rows["pred"] - rows["truth"]).abs()
        bar = errors.mean() + 3 * errors.std() / np.sqrt(len(rows))
        assert withheld(assay.evaluate(rows, require=f"mae<={bar}")) == codes
        assert withheld(assay.evaluate(rows, require="mae<=1.6")) == []


def test_classes_and_values_run_in_time_too():
    day = np.arange(1000)
    date = np.datetime64("2024-01-01") + day
    for right, codes in (
        (day >= 70, ["errors-run-in-time"]),
        (np.random.default_rng(0).permutation(day) >= 70, []),
    ):
        classes = {"date": date, "truth": day % 2, "pred": (day + ~right) % 2}
        assert withheld(assay.evaluate(classes, require="accuracy>=0.9")) == codes
        values = {"date": date, "right": right * 1}
        assert withheld(assay.evaluate(values, value="right", require="mean>=0.9")) == codes


def test_a_winner_and_a_difference_must_survive_too():
    for ids, missed, sure in ((80, 2, False), (600, 60, True)):
        rows = visits(missed=missed, ids=ids).with_columns(new="truth")
        asked = {"pred": ["new", "pred"], "metric": "accuracy"}
        result = assay.compare(rows, **asked)
        assert (result.winner, result.pairs[0].winner) == (("new",) * 2 if sure else (None, None))
        assert result.conclusion.headline.startswith("Cannot tell") != sure
        codes = withheld(assay.compare(rows, **asked, require="difference>=0.005"))
        assert codes == ([] if sure else ["rows-repeat"])
        assert assay.compare(rows, **asked, accept="rows-repeat").winner == "new"


def test_a_summary_merged_into_one_that_holds_it_is_withheld(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for day in ("a", "b"):
        assay.evaluate(
            truth=[1] * 8 + [0] * 4, pred=[1] * 8 + [0] * 4, save_summary=f"{day}.summary"
        )
    line = ["merge", "*.summary", "--save-summary", "month.summary", "--require", "recall>=0.7"]
    assert (main(line), main(line)) == (0, 3)
    assert "rows-counted-twice" in capsys.readouterr().out
    shutil.copy("a.summary", "copy")
    assert main(["merge", "a.summary", "copy", "--require", "recall>=0.7"]) == 3


def test_a_copy_of_a_released_summary_is_known():
    path = ROOT / "tests" / "released" / "saved" / "folded_labels.summary"
    both = assay.Evaluator.load(path).merge(assay.Evaluator.load(path))
    assert "rows-counted-twice" in withheld(both.result(require="accuracy>=0.1"))


def test_a_file_and_its_copy_in_a_folder(tmp_path):
    (tmp_path / "a.csv").write_text("truth,pred\n" + "1,1\n" * 20 + "0,0\n" * 20)
    shutil.copy(tmp_path / "a.csv", tmp_path / "b.csv")
    assert withheld(assay.evaluate(tmp_path, require=RECALL)) == ["rows-counted-twice"]
    (tmp_path / "b.csv").write_text("truth,pred\n" + "0,0\n" * 20 + "1,1\n" * 20)
    assert withheld(assay.evaluate(tmp_path, require=RECALL)) == []


def test_the_same_rows_read_twice_are_judged_once():
    truth = np.arange(40) % 2
    score = 0.1 + 0.6 * truth + np.random.default_rng(0).random(40) / 5
    running = assay.Evaluator().update(truth=truth, score=score).update(truth=truth, score=score)
    assert withheld(running.result(require=RECALL)) == ["rows-counted-twice"]
    assert withheld(running.result(require="recall>=0.8")) == []


def test_only_the_backward_requirement_is_withheld():
    result = assay.evaluate(visits("x"), require=[RECALL, "recall[*]<=0.98"])
    assert [(r.verdict, r.withheld_by) for r in result.requirements] == [
        ("pass", ()),
        ("unproven", ("requirement-is-backward",)),
        ("fail", ()),
    ]
    assert result.verdict == "fail"


def test_a_model_that_finds_nothing_is_withheld_and_one_with_no_skill_is_cautioned():
    nothing = assay.from_counts(tp=0, fn=10, fp=0, tn=990, require="accuracy>=0.95")
    assert withheld(nothing) == ["finds-nothing"]
    assert "Lower the threshold" in nothing.conclusion.next_step
    idle = assay.from_counts(tp=1, fn=9, fp=20, tn=970, require="accuracy>=0.95")
    assert withheld(idle) == []
    assert "asks enough" in idle.conclusion.next_step


def test_the_cause_the_remedy_and_what_was_accepted_are_on_the_record(tmp_path, capsys):
    visits().write_csv(path := tmp_path / "rows.csv")
    with pytest.raises(AssertionError, match="cluster='id'"):
        assay.evaluate(path, require=RECALL).assert_passed()
    line = ["report", str(path), "--require", RECALL, "--json"]
    assert main(line) == 3
    step = json.loads(capsys.readouterr().out)["conclusion"]["next_step"]
    assert "--cluster 'id'" in step
    assert "--accept rows-repeat" in step
    pages = [tmp_path / "out.md", tmp_path / "out.html"]
    accept = ["--accept", "rows-repeat", "--accept", "heavy-tails"]
    assert main([*line, *accept, *(f"-o{page}" for page in pages)]) == 0
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert [each["code"] for each in findings if each["accepted"]] == ["rows-repeat"]
    assert all("Accepted: rows-repeat" in page.read_text("utf-8") for page in pages)
    assert main([*line, "--accept", "row-repeats"]) == 2
    assert "Did you mean 'rows-repeat'?" in capsys.readouterr().err


def test_the_codes_are_those_of_the_docs_and_of_the_source():
    pages = ((ROOT / "docs" / name).read_text("utf-8") for name in ("findings.md", "knn.md"))
    tables = "".join(page.partition("## Findings")[2].partition("\n## ")[0] for page in pages)
    cells = "".join(re.findall(r"^\| (`.*?) \|", tables, re.MULTILINE))
    assert set(re.findall("`(.*?)`", cells)) == set(CODES)
    raised = {
        node.args[0].value
        for path in (ROOT / "src").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Finding"
        if node.args and isinstance(node.args[0], ast.Constant)
    }
    assert {"rows-repeat", "target-leak"} <= raised <= set(CODES)
