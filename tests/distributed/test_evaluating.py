"""Workers in other processes give what one machine gives."""

import json
import socket
import subprocess
import sys

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import polars as pl
import pytest

import assay
from assay import InputError
from assay.cli import main
from assay.distributed.evaluating import PartReader, summarise_part
from assay.streaming.plan import Planner
from assay.streaming.request import request_of
from assay.tables.source import open_predictions
from tests.multilabel import worlds as label_sets
from tests.streaming import worlds
from tests.streaming.test_splits import EVERY, FRAME, files, whole
from tests.streaming.worlds import LABELS, SCORES, assert_same, assert_same_estimate, split
from tests.tables.outputs import assert_binary, confidence, two_classes


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return str(files(tmp_path_factory.mktemp("parts"), split(FRAME, 1, pieces=5)))


def lazy(frame=FRAME, parts=5):
    return dd.from_pandas(frame.to_pandas(), npartitions=parts)


@pytest.mark.parametrize(
    "name",
    ["weighted labels", "weighted clustered scores", "late class with scores", *worlds.TURNING],
)
def test_files_on_workers_equal_the_whole(name, client, folder):
    assert_same(assay.evaluate(folder, **EVERY[name], scheduler=client), whole(name))


@pytest.mark.parametrize("name", ["late class", "weighted clustered numbers"])
def test_a_dask_frame_equals_the_whole(name, client):
    assert_same(assay.evaluate(lazy(), **EVERY[name], scheduler=client), whole(name))


@pytest.mark.parametrize("value", ["price", "flag"])
def test_values_on_workers_equal_the_whole(value, client, folder):
    options = {"value": value, "better": "lower", "by": "site", "cluster": "patient"}
    expected = assay.evaluate(FRAME, **options)
    for data in (folder, lazy()):
        assert_same(assay.evaluate(data, **options, scheduler=client), expected, noise=1e-9)


def test_label_sets_on_workers_equal_the_whole(client, tmp_path):
    truth, pred, _ = label_sets.drawn(200)
    table = label_sets.frame(truth, pred, site=np.arange(200) % 2)
    for at, part in enumerate(table.iter_slices(70)):
        part.write_parquet(tmp_path / f"part-{at}.parquet")
    expected = label_sets.judge(table, by="site")
    with dask.config.set({"dataframe.convert-string": False}):
        sources = (str(tmp_path), lazy(table, 3))
    for data in sources:
        found = label_sets.judge(data, by="site", scheduler=client)
        assert label_sets.values(found) == pytest.approx(label_sets.values(expected))
        assert found["f1_macro[site=1]"].low == pytest.approx(expected["f1_macro[site=1]"].low)


def test_the_measures_of_risk_models_on_workers_equal_the_whole(client, folder):
    named = ["calibration_error", "calibration_slope", "observed_expected", "net_benefit@0.2"]
    options = {**SCORES, "metric": [*named, "fnr_gap[site]"], "cluster": "patient"}
    found = assay.evaluate(folder, **options, scheduler=client)
    expected = assay.evaluate(FRAME, **options)
    for name in options["metric"]:
        assert_same_estimate(found[name], expected[name], noise=0.1 if "@" in name else 1e-6)


def test_tries_on_workers_are_counted_and_paired_by_question(client, folder, tmp_path):
    options = {"value": "flag", "id": "patient", "metric": "pass@1", "by": "site"}
    found = assay.evaluate(folder, **options, scheduler=client)
    assert_same(found, assay.evaluate(FRAME, **options), noise=1e-9)
    files = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    FRAME.select("patient", "flag").write_parquet(files[0])
    FRAME.select("patient", flag="ill").reverse().write_parquet(files[1])
    del options["by"]
    found, expected = (assay.compare(files, **options, scheduler=s) for s in (client, None))
    assert_same_estimate(found["difference"], expected["difference"], noise=1e-9)
    FRAME.select("patient", flag="ill")[1:].write_parquet(files[1])
    with pytest.raises(assay.InputError, match=r"same number of tries|are not in"):
        assay.compare(files, **options, scheduler=client)


def test_a_dask_array_of_values_whose_first_chunks_hold_only_ones_and_zeros(client):
    values = np.r_[FRAME["flag"], FRAME["risk"]]
    found = assay.evaluate(value=da.from_array(values, 700), scheduler=client)
    assert_same(found, assay.evaluate(value=values), noise=1e-9)
    both = {"a": values, "b": values**2}
    gap = assay.compare(lazy(pl.DataFrame(both)), value=["a", "b"], scheduler=client)["difference"]
    assert_same_estimate(gap, assay.compare(value=both)["difference"])


def test_empty_partitions_and_dask_series_need_no_scheduler():
    frame = lazy()
    frame = frame[frame["site"] == "west"]
    expected = assay.evaluate(FRAME.filter(site="west"), **SCORES)
    assert_same(assay.evaluate(frame, **SCORES), expected)
    assert_same(assay.evaluate(truth=frame["ill"], score=frame["risk"]), expected)


def test_dask_arrays_may_be_chunked_differently(client):
    truth = np.searchsorted(worlds.CLASSES, FRAME["kind"].to_numpy())
    table, weight = FRAME.select(worlds.CLASSES.tolist()).to_numpy(), FRAME["mass"].to_numpy()
    arrays = {"truth": da.from_array(truth, 400), "score": da.from_array(table, (333, 2))}
    found = assay.evaluate(**arrays, weight=weight, scheduler=client)
    assert_same(found, assay.evaluate(truth=truth, score=table, weight=weight))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"truth": da.ones(4), "pred": da.ones(5)}, "has 4 and another 5"),
        ({"truth": lazy()["ill"], "pred": lazy(parts=3)["flag"]}, "3 and 5 partitions"),
        ({"truth": lazy()["ill"], "pred": [1, 0]}, "one Dask frame"),
        ({"data": da.ones((4, 2))}, "Pass arrays by keyword"),
        ({"data": FRAME, **LABELS, "scheduler": "nearby"}, "scheduler= takes"),
    ],
)
def test_columns_that_cannot_be_paired_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        assay.evaluate(**arguments)


def test_a_bad_cell_is_named_with_its_partition(client):
    frame = FRAME.with_columns(FRAME["risk"].clone().scatter(304, None))
    with pytest.raises(InputError, match="partition 2, row 5, column 'risk' has no value"):
        assay.evaluate(lazy(frame), **SCORES, scheduler=client)


def test_a_comparison_equals_the_whole(client):
    options = {"truth": "ill", "score": ["risk", "rival"], "cluster": "patient"}
    found, expected = (
        assay.compare(lazy(), **options, scheduler=client),
        assay.compare(FRAME, **options),
    )
    assert_same_estimate(found.pairs[0].difference, expected.pairs[0].difference, noise=1e-9)
    assert found.pairs[0].p_value == pytest.approx(expected.pairs[0].p_value, rel=1e-9)


def tables(tmp_path, said=FRAME, known=FRAME):
    """Predictions and truth in different orders and parts; ids are text in some parts only."""
    made = []
    for name, frame in [
        ("said", said.select("case", "risk")),
        ("known", known.select("case", "ill", "patient", "site").sort("case")),
    ]:
        (tmp_path / name).mkdir()
        made.append(str(files(tmp_path / name, split(frame, len(name), pieces=3))))
    return {"data": made[0], "truth_file": made[1], "id": "case", **SCORES}


def test_a_join_and_its_clusters_span_parts(client, tmp_path):
    options = tables(tmp_path) | {"cluster": "patient", "by": "site"}
    found, expected = assay.evaluate(**options, scheduler=client), assay.evaluate(**options)
    assert_same(found, expected, noise=1e-9)
    assert (found.worst_rows, found.rows) == (expected.worst_rows, expected.rows)
    frames = {
        "data": lazy(FRAME.select("case", "risk"), 2),
        "truth_file": lazy(FRAME[::-1].drop("risk"), 3),
    }
    assert_same(assay.evaluate(**options | frames, scheduler=client), expected, noise=1e-9)


@pytest.mark.parametrize(
    ("said", "known"),
    [
        (pl.concat([FRAME, FRAME[:9]]), FRAME),
        (FRAME, pl.concat([FRAME, FRAME[:9]])),
        (FRAME[20:], FRAME[:-12]),
        (FRAME, FRAME[:8]),
    ],
    ids=["repeated predictions", "repeated truth", "unmatched", "nearly no truth"],
)
def test_a_failed_join_says_what_one_machine_says(said, known, client, tmp_path):
    options, messages = tables(tmp_path, said, known), []
    for scheduler in (None, client):
        with pytest.raises(InputError, match=r"id\(s\)") as caught:
            assay.evaluate(**options, scheduler=scheduler)
        messages.append(str(caught.value))
    assert messages[0] == messages[1]


def test_the_command_compares_files_at_an_address(client, tmp_path, capsys):
    for name in ("risk", "rival"):
        FRAME.select("case", "ill", score=name).sort("score").write_csv(tmp_path / f"{name}.csv")
    line = ["compare", *map(str, sorted(tmp_path.iterdir())), "--truth", "ill", "--id", "case"]
    pairs = []
    for more in ([], ["--scheduler", client.scheduler.address]):
        assert main([*line, "--json", *more]) == 0
        pairs.append(json.loads(capsys.readouterr().out)["pairs"][0])
    for key in ("value", "low", "high"):
        assert pairs[1]["difference"][key] == pytest.approx(pairs[0]["difference"][key], rel=1e-9)
    assert pairs[1]["winner"] == "risk"


def test_an_evaluator_takes_dask_batches(client):
    running = assay.Evaluator(**EVERY["labels"]).update(FRAME[:500])
    running.update(lazy(FRAME[500:], 2), scheduler=client)
    assert_same(running.result(), whole("labels"))


def test_workers_read_confidences_logits_and_marks_as_one_machine_does(client):
    truth, chance = two_classes()
    said, kept = (chance >= 0.5).astype(int), np.arange(300) < 280
    frame = pl.DataFrame(
        {"truth": np.where(kept, truth, -100), "answer": said, "score": confidence(said, chance)}
    ).with_columns(out=pl.Series([f"[0, {x}]" for x in np.log(chance / (1 - chance))]))
    for options in ({}, {"logits": "out", "labels": "no,yes"}):
        found = assay.evaluate(lazy(frame, 3), **options, drop_missing=True, scheduler=client)
        assert_binary(found, truth[kept], said[kept], chance[kept])
    with pytest.raises(InputError, match="by_position= needs the rows in one order"):
        assay.evaluate(lazy(frame), truth_file=frame, by_position=True)
    with pytest.raises(InputError, match="model= does not work on Dask"):
        assay.compare(lazy(frame), model="answer")


def test_a_part_sends_its_share_of_the_sample_and_no_raw_batch():
    request = request_of(SCORES)
    source = open_predictions(FRAME, request)
    reader = PartReader(Planner(source.columns, request), None, None, likely=1_000_000)
    sent = summarise_part(reader, source.parts[0])
    assert not sent.held
    assert 100 < len(sent.totals.sample) < 200


def test_the_missing_extra_is_named():
    code = (
        "import sys, assay.cli; sys.modules['distributed'] = None\n"
        "sys.exit(assay.cli.main(['report', 'any.csv', '--scheduler', 'local']))"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.returncode == 2
    assert 'pip install ".[dask]"' in run.stderr


def test_a_scheduler_that_does_not_answer_is_named():
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            assay.evaluate(FRAME, **LABELS, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")
