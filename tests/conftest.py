import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

from assay.streaming import accumulator, run, totals

# The libraries' many long-lived objects make each full collection slow.
gc.set_threshold(50_000, 20, 100)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """Real data with published answers, kept beside the checkout or at ASSAY_TEST_DATA."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("ASSAY_TEST_DATA") or beside).resolve()
    if not folder.is_dir():
        absent = f"There is no real data at {folder}. Name its folder in ASSAY_TEST_DATA."
        if os.environ.get("CI"):
            pytest.fail(absent)
        pytest.skip(absent)
    return folder


@pytest.fixture
def shrink(monkeypatch):
    """Lowers the sizes at which rows are folded and binned, so that small tables pass them."""

    def to(held=40, exact=None, sampled=None):
        for module in (totals, accumulator, run):
            for name in ("HELD_ROWS", "KEPT_ROWS"):
                monkeypatch.setattr(module, name, held, raising=False)
        monkeypatch.setattr(run, "KEPT_ROWS", 10 * held)
        monkeypatch.setattr(accumulator, "EXACT_ENTRIES", held)
        if exact:
            monkeypatch.setattr(totals, "EXACT_ENTRIES", exact)
        if sampled:
            monkeypatch.setattr(totals, "SAMPLED_ROWS", sampled)

    return to
