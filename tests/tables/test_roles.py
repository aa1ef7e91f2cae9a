"""A task declares its columns, and the reader follows the declaration."""

import pytest

from assay.base.errors import InputError, message_of
from assay.base.messages import for_shell
from assay.tables.request import Request, Roles
from assay.tables.source import open_predictions

VALUE = Roles(output="value", truth=False, numeric=True)
EVALS = {"id": [1, 2, 3], "answer": ["x", "y", "z"], "a": [1, 0, 1], "b": [0.5, 0.25, 1]}


def opened(data=None, **options):
    return open_predictions(data, Request(roles=VALUE, **options))


def numbers(source):
    (batch,) = source.batches()
    return {output.name: output.pred.numbers.tolist() for output in batch.outputs}


def refusal(data=None, **options):
    with pytest.raises(InputError) as raised:
        list(opened(data, **options).batches())
    return message_of(raised.value)


def test_no_truth_or_score_is_read_even_under_its_usual_name():
    source = opened({"truth": [None, 1], "score": [0.1, 0.2], "ok": ["TRUE", "false"]}, value="ok")
    (batch,) = source.batches()
    assert source.columns.needed() == ["ok"]
    assert (source.columns.truth, batch.truth.name, batch.truth.codes) == ("", "", None)
    assert numbers(source) == {"ok": [1, 0]}
    assert source.notes == ()


def test_values_as_arrays_and_as_columns():
    assert numbers(opened(value=[3, 4.5])) == {"value": [3, 4.5]}
    both = {"a": [1, 0, 1], "b": [0.5, 0.25, 1]}
    assert numbers(opened(value=both, several_models=True)) == both
    assert numbers(opened(EVALS, value=["a", "b"], several_models=True)) == both


def test_one_file_for_each_model_is_joined_by_id(tmp_path):
    (tmp_path / "a.csv").write_text("q,grade\nx,1\ny,2\nz,\n")
    (tmp_path / "b.csv").write_text("q,grade\nz,30\ny,20\nx,10\n")
    files = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for value in (["grade"], None):
        source = opened(files, value=value, id="q", several_models=True, drop_missing=True)
        assert numbers(source) == {"a": [1, 2], "b": [10, 20]}


def test_the_only_column_of_numbers_is_taken_and_noted():
    source = opened({name: EVALS[name] for name in ("id", "answer", "a")})
    assert numbers(source) == {"a": [1, 0, 1]}
    assert source.notes == ("Guessed that 'a' is the column for the value.",)


def test_dropped_rows_have_no_label():
    data = {"ms": ["5", "slow", "", "7"], "w": [1, 2, 4, 8]}
    (batch,) = opened(data, value="ms", weight="w", drop_missing=True).batches()
    assert batch.outputs[0].pred.numbers.tolist() == [5, 7]
    assert (batch.dropped, batch.dropped_rows) == ({None: 6}, 2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "Name it with --value."),
        ({"value": "c"}, "no column 'c' (for --value)"),
        ({"value": "answer"}, "'x' is not a number"),
        ({"value": ["a", "b"]}, "For several --value, use assay compare."),
        ({"value": ["a"], "several_models": True}, "repeat --value, or give"),
        ({"several_models": True}, "repeat --value, or give"),
        ({"value": "a", "truth": "b"}, "--truth does not go with --value"),
    ],
)
def test_refusals_name_the_declared_option(options, words):
    message = refusal(EVALS, **options)
    assert words in for_shell(message)
    assert "--" not in message


def test_units_that_repeat_are_data():
    data = {"patient_id": [1, 1, 2], "user": [1, 2, 3], "truth": [0, 1, 1], "pred": [0, 1, 0]}
    assert open_predictions(data, Request()).repeating == ("patient_id",)
    assert open_predictions(data, Request(cluster="patient_id")).repeating == ()
