import pytest

from assay.search import directions, projection


@pytest.fixture
def few_rows_are_projected(monkeypatch):
    monkeypatch.setattr(projection, "_FEWEST_ROWS", 800)
    monkeypatch.setattr(projection, "SAMPLE", 400)
    monkeypatch.setattr(directions, "_RANK", 0.1)
