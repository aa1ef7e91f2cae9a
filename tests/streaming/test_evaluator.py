import json
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import assay
from assay import Evaluator, InputError
from assay.base.container import write_container
from assay.cli import main
from assay.streaming import summary_file
from tests.streaming import worlds
from tests.streaming.worlds import LABELS, NUMBERS, SCORES, assert_same

FRAME = worlds.table()
SAVED = Path(__file__).parent / "format1"


def fed(frame, rows=200, **options):
    running = Evaluator(**options)
    for piece in frame.iter_slices(rows):
        running.update(piece)
    return running


def test_a_training_loop_of_arrays_matches_scikit_learn(shrink):
    shrink(held=300)
    truth, table = FRAME["kind"].to_numpy(), FRAME.select(worlds.CLASSES.tolist()).to_numpy()
    codes, running = np.searchsorted(worlds.CLASSES, truth), Evaluator()
    for start in range(0, len(truth), 32):
        running.update(truth=codes[start : start + 32], score=table[start : start + 32])
    result = running.result()
    assert running.rows == len(truth)
    assert result["log_loss"].value == pytest.approx(metrics.log_loss(codes, table), rel=1e-12)
    expected = metrics.roc_auc_score(codes, table, multi_class="ovr")
    assert result["roc_auc_ovr"].value == pytest.approx(expected, rel=1e-12)


def test_a_loop_may_reuse_its_buffers():
    running, buffers = Evaluator(), {"truth": np.empty(100), "pred": np.empty(100)}
    cases = np.empty(100, np.int64)
    for piece in FRAME.iter_slices(100):
        buffers["truth"][:], buffers["pred"][:] = piece["price"], piece["quote"]
        cases[:] = piece["case"]
        running.update(**buffers, id=cases)
    found, expected = running.result(), assay.evaluate(FRAME, **NUMBERS, id="case")
    assert_same(found, expected)
    assert [row.id for row in found.worst_rows] == [row.id for row in expected.worst_rows]


@pytest.mark.parametrize("name", worlds.TURNING)
def test_first_batches_settle_nothing(name):
    options = worlds.TURNING[name]
    assert_same(fed(FRAME, **options).result(), assay.evaluate(FRAME, **options))


def test_one_class_is_held_until_the_other_comes(shrink):
    shrink(held=2)
    running = Evaluator(positive="fraud")
    for truth, score in [("ok", 0.1), ("ok", 0.6), ("ok", 0.2), ("ok", 0.3), ("fraud", 0.5)]:
        running.update(truth=[truth], score=[score])
    assert running.result()["roc_auc"].value == 0.75


@pytest.mark.parametrize(
    ("name", "fix"), [("late fractions", "task='regression'"), ("late scores above 1", "one scale")]
)
def test_a_contradiction_names_its_fix_and_changes_nothing(name, fix, shrink):
    shrink()
    running = fed(FRAME[:1000], **worlds.TURNING[name])
    before = running.result().to_dict()
    with pytest.raises(InputError, match=fix):
        running.update(FRAME[1000:])
    assert running.result().to_dict() == before


def test_ranges_stay_once_chosen_and_others_are_refused(shrink):
    shrink()
    young, old = (fed(FRAME.filter(side), **LABELS, by="age") for side in _by_age())
    names = [each.value for each in young.result().slices]
    with pytest.raises(InputError, match=r"by='age:\d+,\d+,\d+'"):
        young.merge(old)
    young.update(FRAME.filter(_by_age()[1]))
    assert [each.value for each in young.result().slices] == names
    assert sum(each.support for each in young.result().slices) == len(FRAME)


def _by_age():
    return pl.col("age") < 50, pl.col("age") >= 50


@pytest.mark.parametrize("held", [40, 50_000])
@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ({"price": [1.5, None], "quote": [1.0, 2.0]}, "row 2, column 'price' has no value"),
        ({"price": [1.5, 2.5], "quote": ["1.0", "dear"]}, "'dear' is not a number"),
        ({"price": [1.5], "bid": [1.0]}, "quote"),
        ({"price": [1.5, 2.5], "quote": [1.0]}, "one value for each row"),
    ],
)
def test_a_bad_batch_leaves_the_state_as_it_was(batch, message, held, shrink):
    shrink(held)
    running = fed(FRAME[:400], **NUMBERS)
    before = running.result().to_dict()
    with pytest.raises(InputError, match=message):
        running.update(batch)
    assert running.result().to_dict() == before
    assert running.update(FRAME[400:]).rows == len(FRAME)


def test_rows_of_two_evaluators_stay_distinct_units(shrink):
    once = assay.evaluate(pl.concat([FRAME[:300]] * 2), **NUMBERS)
    shrink()
    twice = fed(FRAME[:300], **NUMBERS).merge(fed(FRAME[:300], **NUMBERS)).result()
    assert_same(twice, once, noise=1e-9)


def test_the_sample_stays_even_when_a_small_run_joins_a_large_one(shrink):
    shrink(sampled=200)
    large = Evaluator().update(truth=np.arange(9000) + 0.5, pred=np.zeros(9000))
    small = Evaluator().update(truth=-np.arange(500) - 0.5, pred=np.zeros(500))
    small.update(truth=-np.arange(500) - 0.5, pred=np.zeros(500))
    actual = small.merge(large).result().scored_rows.actual
    assert len(actual) == 200
    assert 0.04 < np.mean(actual < 0) < 0.17


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({**SCORES, "threshold": 0.3}, "threshold= is left out in one and 0.3"),
        ({**SCORES, "require": "recall>=0.5"}, "require= is left out in one"),
        ({**SCORES, "weight": "mass"}, "weight column was absent"),
        ({**SCORES, "score": "rival"}, "'risk' in the earlier rows, and is 'rival'"),
    ],
)
def test_mismatched_settings_do_not_merge(other, message):
    with pytest.raises(InputError, match=message):
        fed(FRAME[:200], **SCORES).merge(fed(FRAME[:200], **other))


def test_misuse_is_explained():
    running = Evaluator(**SCORES)
    for call, message in [
        (running.result, "no rows yet"),
        (lambda: running.merge(running), "twice"),
        (lambda: running.merge("monday.summary"), "Evaluator.load"),
        (lambda: Evaluator(truth=[1, 0]), "Pass arrays to update"),
        (lambda: Evaluator(require="recall"), "recall"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    with pytest.raises(TypeError, match="requires"):
        Evaluator(requires="recall>=0.9")


def test_options_given_at_the_end_equal_those_given_at_the_start(shrink):
    options = {"require": "recall>=0.5", "threshold": 0.2, "cost": {"fp": 1, "fn": 9}}
    expected = assay.evaluate(FRAME, **SCORES, **options)
    shrink()
    running = fed(FRAME, **SCORES, require="recall>=0.999")
    assert_same(running.result(**options), expected)
    verdicts = [running.result(**given).verdict for given in (options, {}, {"require": None})]
    assert verdicts == ["pass", "fail", None]


def test_binned_scores_refuse_another_threshold(shrink):
    shrink(exact=500)
    running = fed(FRAME, **SCORES, threshold=0.37)
    with pytest.raises(InputError, match=r"exact only at a threshold of 0\.37"):
        running.result(threshold=0.2)
    with pytest.raises(InputError, match="again with threshold='auto'"):
        running.result(threshold="auto")


def test_a_summary_of_labels_is_small(tmp_path):
    truth = np.random.default_rng(0).integers(0, 3, 40_000)
    Evaluator().update(truth=truth, pred=truth[::-1]).save(tmp_path / "labels")
    assert (tmp_path / "labels").stat().st_size < 20_000
    assert Evaluator.load(tmp_path / "labels").result()["accuracy"].value == np.mean(
        truth == truth[::-1]
    )


def test_the_layout_leaves_out_only_what_is_worked_out_again():
    left_out = {
        f"{name}: {field.name}"
        for name, (kind, _) in summary_file._LAYOUT.items()
        if is_dataclass(kind)
        for field in fields(kind)
        if field.name not in summary_file._KEYS[name].values()
    }
    assert left_out == {
        *("rows: heads", "totals: weightless", "columns: unlabelled", "meaning: guesses"),
        *("rows: stale", "batch: dropped", "batch: dropped_rows", "meaning: notes"),
        *("meaning: findings", "run: sha256", "column: first_text", "column: missing"),
        "batch: pending",
    }


@pytest.mark.parametrize("name", ["scores", "numbers"])
def test_files_of_format_1_still_load_and_grow(name):
    """Each holds 90 rows folded and 30 raw, which the CSV repeats. Never make them again."""
    frame = pl.read_csv(SAVED / "rows.csv")
    options = {"weight": "mass", "cluster": "patient", "by": ["site", "age:50"], "id": "case"}
    options |= {**SCORES, "pred": "flag"} if name == "scores" else NUMBERS
    running = Evaluator.load(SAVED / f"{name}.summary")
    assert_same(running.result(), assay.evaluate(frame, **options))
    assert_same(running.update(frame).result(), assay.evaluate(pl.concat([frame] * 2), **options))


@pytest.mark.parametrize("name", ["scores", "numbers", "values", "ones"])
def test_files_of_format_2_still_load_and_grow(name):
    """Of the same rows as those of format 1, and held alike. Never make them again."""
    frame = pl.read_csv(SAVED / "rows.csv")
    options = {"weight": "mass", "cluster": "patient", "by": ["site", "age:50"], "id": "case"}
    options |= {
        "scores": {**SCORES, "pred": "flag"},
        "numbers": NUMBERS,
        "values": {"value": "price", "better": "lower"},
        "ones": {"value": "flag"},
    }[name]
    running = Evaluator.load(SAVED.with_name("format2") / f"{name}.summary")
    assert_same(running.result(), assay.evaluate(frame, **options))
    assert_same(running.update(frame).result(), assay.evaluate(pl.concat([frame] * 2), **options))


@pytest.mark.parametrize("folder", ["format1", "format2"])
def test_a_saved_file_remembers_that_a_column_repeats(folder, tmp_path):
    """Each is of the CSV's labels with no cluster named. Format 1 says so only in a note."""
    loaded = Evaluator.load(SAVED.with_name(folder) / "repeats.summary")
    loaded.save(tmp_path / "again")
    for running in (loaded, Evaluator.load(tmp_path / "again")):
        result = running.result(require="recall>=0.1")
        (finding,) = (each for each in result.findings if each.code == "rows-repeat")
        assert "Add cluster='patient'." in finding.message
        assert (result.verdict, finding.withholds) == ("unproven", True)


def test_saved_notes_are_worded_for_whoever_reads_them(tmp_path, capsys):
    (rows := tmp_path / "rows.csv").write_text("truth,pred\n" + "cat,cat\ndog,dog\ndog,cat\n" * 3)
    assay.evaluate(rows, save_summary=tmp_path / "python")
    assert main(["report", str(rows), "--save-summary", str(tmp_path / "shell")]) == 0
    capsys.readouterr()
    for path in (tmp_path / "shell", tmp_path / "python"):
        (note,) = Evaluator.load(path).result().origin.notes
        assert "positive=" in note
        assert main(["merge", str(path), "--json"]) == 0
        (note,) = json.loads(capsys.readouterr().out)["origin"]["notes"]
        assert "--positive" in note


def test_other_files_are_refused(tmp_path):
    path = tmp_path / "file"
    fed(FRAME[:50], **LABELS).save(path)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        Evaluator.load(path)
    for version, header, message in [
        (3, {}, "Upgrade"),
        (2, {"is": "os.system"}, "not laid out"),
        (1, {"is": "os.system"}, "not laid out"),
    ]:
        write_container(path, kind="summary", version=version, header=header, arrays={})
        with pytest.raises(InputError, match=message):
            Evaluator.load(path)


@pytest.fixture
def days(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for day, piece in enumerate(FRAME.select("ill", "flag", "site", "case").iter_slices(1100)):
        piece.write_csv(f"{day}.csv")
        line = f"report {day}.csv --truth ill --pred flag --by site --save-summary {day}.summary"
        assert main([*line.split(), "--require", f"recall>=0.{day + 1}"]) == 0
    capsys.readouterr()


@pytest.mark.usefixtures("days")
def test_the_shell_saves_and_merges(capsys):
    line = "merge *.summary --require recall>=0.99 --json --save-summary all.saved"
    assert main(line.split()) == 1
    merged = json.loads(capsys.readouterr().out)
    expected = assay.evaluate(FRAME, **LABELS, by="site").to_dict()
    for key in ("confusion", "metrics", "slices"):
        assert merged[key] == expected[key]
    assert Evaluator.load("all.saved").rows == len(FRAME)


@pytest.mark.usefixtures("days")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("merge 0.summary 1.summary", "1.summary does not fit the files before it"),
        ("merge 0.summary ./0.summary", "named twice"),
        ("merge 0.csv", "not a summary"),
        ("merge absent.summary", "no file"),
        ("report 0.csv --truth ill --pred flag --save-summary 0.csv", "--save-summary would"),
    ],
)
def test_the_shell_refuses(line, message, capsys):
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err
