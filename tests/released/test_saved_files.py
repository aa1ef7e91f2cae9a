"""Summaries and models that the release saved still open, and give what they gave then."""

import json

import pytest

import assay
from tests.released.closeness import but_for_rounding
from tests.released.readings import SAVED, read

FILES = sorted([*SAVED.glob("*.summary"), *SAVED.glob("*.knn")])
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
# The queries have a blank and an unseen category on purpose.
pytestmark = pytest.mark.filterwarnings("ignore:1 (blank|unseen) value")


def assert_as_released(path, now):
    for name, value in json.loads(path.with_suffix(".json").read_text("utf-8")).items():
        if name == "predicted truth" and not now["labels"]:
            # The release wrongly gave a numeric target's truth as text.
            value = [float(text) for text in value]
        assert now[name] == but_for_rounding(value), name


@each_file
def test_a_saved_file_gives_the_values_that_the_release_gave(path):
    assert_as_released(path, read(path))


@each_file
def test_saving_it_again_loses_nothing(path, tmp_path):
    kind = assay.KNN if path.suffix == ".knn" else assay.Evaluator
    kind.load(path).save(tmp_path / path.name)
    assert_as_released(path, read(tmp_path / path.name))
