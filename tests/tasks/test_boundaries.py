"""Only a task knows which task it is, and only the catalogue lists metrics."""

import ast
import functools
from pathlib import Path

import pytest

import assay
from assay.catalogue.registry import METRICS
from assay.tasks.registry import TASKS

SOURCE = Path(assay.__file__).parent
COLLECTIONS = ast.Tuple | ast.List | ast.Set | ast.Dict
# These follow scikit-learn, whose own words are "binary" and "multiclass".
LIKE_SCIKIT_LEARN = ("metrics/",)


def texts(node):
    """The strings of a literal, or of a literal collection."""
    if isinstance(node, ast.Constant):
        return [node.value] if isinstance(node.value, str) else []
    if isinstance(node, ast.Dict):
        return [text for key in node.keys for text in texts(key)]
    if isinstance(node, COLLECTIONS):
        return [text for item in node.elts for text in texts(item)]
    return []


def asks_which_task(node):
    if isinstance(node, ast.MatchValue):
        return bool(TASKS.keys() & texts(node.value))
    sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
    return any(TASKS.keys() & texts(side) for side in sides)


def lists_metrics(node):
    return isinstance(node, COLLECTIONS) and len(METRICS.keys() & texts(node)) > 1


@functools.cache
def nodes():
    return [
        (path.relative_to(SOURCE).as_posix(), node)
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, COLLECTIONS | ast.Compare | ast.MatchValue)
    ]


def places(found, outside):
    searched = [(name, node) for name, node in nodes() if not name.startswith(outside)]
    assert len(searched) > 1000
    return [f"{name}:{node.lineno}" for name, node in searched if found(node)]


def test_no_other_module_asks_which_task_it_is():
    # Both lie below the tasks, and read what the user typed for `task`.
    readers = ("options/knn.py", "tables/roles/quantities.py")
    found = places(asks_which_task, outside=("tasks/", *LIKE_SCIKIT_LEARN))
    assert [place for place in found if not place.startswith(readers)] == []
    assert len(found) <= len(readers)


def test_no_other_module_keeps_a_list_of_metrics():
    # Their words are those printed in or around a table, whatever Assay calls its metrics.
    printed = ("tables/formats/totals.py", "tables/formats/matrix_", "tables/names.py")
    assert places(lists_metrics, outside=("catalogue/", *printed, *LIKE_SCIKIT_LEARN)) == []


@pytest.mark.parametrize(
    ("found", "code"),
    [
        (asks_which_task, "result.task != 'binary'"),
        (asks_which_task, "task in ('value', 'other')"),
        (asks_which_task, "match task:\n case 'regression': pass"),
        (lists_metrics, "('recall', 'f1')"),
        (lists_metrics, "{'mae': 1, 'rmse': 2}"),
    ],
)
def test_the_search_finds_what_it_is_for(found, code):
    assert any(map(found, ast.walk(ast.parse(code))))
