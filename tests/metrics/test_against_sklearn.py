"""Every function and option against the installed scikit-learn, on random and on bad input."""

import inspect
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as theirs
from sklearn.exceptions import UndefinedMetricWarning

from assay import InputError
from assay import metrics as ours
from tests.metrics.table import BAD_OPTIONS, OPTIONS, TABLE, Draw

CASES = 60
every_function = pytest.mark.parametrize("name", TABLE)


def options_of(name):
    return list(inspect.signature(getattr(theirs, name)).parameters.values())[2:]


def drawn(value, draw):
    return value(draw) if callable(value) else value


def case(name, seed):
    draw, (inputs, own) = Draw(seed), TABLE[name]
    arguments = inputs(draw)
    options = {
        option.name: drawn(draw.pick((OPTIONS | own)[option.name]), draw)
        for option in options_of(name)
        if option.default is option.empty
        or draw.chance(0.9 if option.name in ("average", "multi_class") else 0.45)
    }
    return draw, arguments, options


def outcome(library, name, arguments, options):
    """The value or the error, and the kinds of warning, other than NumPy's own."""
    refusals = (InputError, NotImplementedError) if library is ours else Exception
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = getattr(library, name)(*arguments, **options)
        except refusals as error:
            return error, set()
    return value, {
        UndefinedMetricWarning if issubclass(w.category, UndefinedMetricWarning) else w.category
        for w in caught
        if w.category is not RuntimeWarning
    }


def assert_same(got, expected):
    if isinstance(expected, dict):
        assert list(got) == list(expected)
        got, expected = tuple(got.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        assert type(got) is tuple
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    elif expected is None or isinstance(expected, str):
        assert got == expected
    else:
        if isinstance(expected, np.ndarray):
            assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        else:
            assert type(got) is float
        np.testing.assert_allclose(got, expected, rtol=1e-9, atol=1e-12)


def dense(values):
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def is_listed_difference(name, arguments, options):
    """Each of these is in docs/scikit-learn.md, and has its own test in test_differences.py."""
    truth, other = map(dense, arguments)
    counted = truth[np.asarray(options.get("sample_weight", np.ones(len(truth)))) != 0]
    constant = (counted == counted[:1]).all(axis=0)
    if not len(counted):
        return True
    if name == "roc_auc_score":
        return truth.ndim == 1 and len(np.unique(truth)) == 1 and other.shape[1:] == (2,)
    if name in ("d2_brier_score", "d2_log_loss_score"):
        return len(truth) > 1 and np.all(constant)
    if name in ("r2_score", "explained_variance_score", "d2_tweedie_score"):
        return (len(truth) > 1 and len(counted) == 1) or (
            name == "d2_tweedie_score" and np.any(constant)
        )
    if name == "hinge_loss":
        return len(np.unique(truth)) == 1 and "labels" in options
    if options.get("ignore_ties"):
        return (np.diff(np.sort(other)) == 0).any()
    return False


def with_whole_counts(name, expected, options):
    """scikit-learn's counts turn into floats when no prediction at all is right."""
    if isinstance(expected, Exception) or "sample_weight" in options:
        return expected
    if name == "multilabel_confusion_matrix":
        return expected.astype(np.int64)
    if name == "precision_recall_fscore_support" and expected[3] is not None:
        return (*expected[:3], expected[3].astype(np.int64))
    if isinstance(expected, str):
        return re.sub(r"(\d+)\.0\n", r"  \1\n", expected)
    return expected


def agrees(name, seed):
    """Whether a value was compared; it fails where the two libraries differ."""
    _, arguments, options = case(name, seed)
    if is_listed_difference(name, arguments, options):
        return False
    expected, expected_warnings = outcome(theirs, name, arguments, options)
    if type(expected) in (AttributeError, TypeError):  # It trips over some lists and Series.
        plain = {k: dense(v) if k == "sample_weight" else v for k, v in options.items()}
        expected, expected_warnings = outcome(theirs, name, map(dense, arguments), plain)
    got, got_warnings = outcome(ours, name, arguments, options)
    if name == "fbeta_score" and options["beta"] in (0, np.inf):
        got_warnings -= {UndefinedMetricWarning}
    context = f"seed {seed}: {name}(*{arguments}, **{options}) gave {got!r}, not {expected!r}"
    assert isinstance(got, Exception) == isinstance(expected, Exception), context
    if isinstance(expected, Exception):
        return False
    try:
        assert_same(got, with_whole_counts(name, expected, options))
        if name == "precision_recall_fscore_support" and "average" not in options:
            expected_warnings -= {FutureWarning}
        assert got_warnings == expected_warnings, (got_warnings, expected_warnings)
    except AssertionError as error:
        error.add_note(context)
        raise
    return True


def test_every_function_of_scikit_learn_has_a_row():
    modules = ("_classification", "_ranking", "_regression")
    public = {
        name
        for name in theirs.__all__
        if getattr(getattr(theirs, name), "__module__", "").endswith(modules)
    }
    assert public == set(TABLE) == set(ours.__all__) - {"UndefinedMetricWarning"}


def test_the_docs_list_every_function():
    page = (Path(__file__).parents[2] / "docs" / "scikit-learn.md").read_text(encoding="utf-8")
    assert [name for name in TABLE if f"`{name}`" not in page] == []


@every_function
def test_signature(name):
    def described(library):
        parameters = inspect.signature(getattr(library, name)).parameters.values()
        return [(p.name, p.kind, repr(p.default)) for p in parameters]

    # "warn" stands for a default that scikit-learn is about to change, and that Assay keeps.
    expected = [
        (*each[:2], "None") if each[::2] == ("average", "'warn'") else each
        for each in described(theirs)
    ]
    assert described(ours) == expected


@every_function
def test_values_types_warnings_and_errors(name):
    compared = [seed for seed in range(CASES) if agrees(name, seed)]
    assert len(compared) >= CASES // 8
    tried = {option for seed in compared for option in case(name, seed)[2]}
    assert tried == {option.name for option in options_of(name)}


def good_case(name):
    for seed in range(500):
        draw, arguments, options = case(name, seed)
        plain = draw.rows > 3 and len(draw.classes) > 1 and options.get("average") != "binary"
        if plain and not isinstance(outcome(ours, name, arguments, options)[0], Exception):
            return draw, [dense(argument) for argument in arguments], options
    raise AssertionError("no case is accepted")


def assert_both_refuse(name, arguments, options):
    assert isinstance(outcome(ours, name, arguments, options)[0], InputError), (arguments, options)
    expected = outcome(theirs, name, arguments, options)[0]
    # Some of its functions turn bad weights into NaN.
    assert isinstance(expected, Exception) or np.isnan(expected), (arguments, options)


@every_function
def test_bad_options(name):
    draw, arguments, options = good_case(name)
    for option in options_of(name):
        for value in BAD_OPTIONS[option.name]:
            assert_both_refuse(name, arguments, options | {option.name: drawn(value, draw)})
    assert_both_refuse(name, [arguments[0], arguments[1][1:]], options)


def with_first(value):
    def spoil(array):
        array = array.astype(float if array.dtype.kind in "biuf" else object)
        array.flat[0] = value
        return array

    return spoil


SPOILERS = {
    "nothing": lambda array: None,
    "a scalar": lambda array: 1,
    "empty": lambda array: array[:0],
    "three dimensions": lambda array: np.ones((len(array), 2, 2)),
    "ragged": lambda array: [[1, 0]] + [[1]] * (len(array) - 1),
    "NaN": with_first(np.nan),
    "infinity": with_first(np.inf),
}


@every_function
def test_bad_input(name):
    _, (first, second), options = good_case(name)
    for fault, spoil in SPOILERS.items():
        if name == "auc" and fault in ("NaN", "infinity"):
            continue  # The rates of an undefined curve pass through, in both libraries.
        assert_both_refuse(name, [spoil(first), second], options)
        assert_both_refuse(name, [first, spoil(second)], options)
