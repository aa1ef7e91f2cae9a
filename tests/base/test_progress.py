import io
import sys

import pytest
from rich.progress import Progress

from assay import KNN
from assay.base import progress
from tests.knn.test_learned import mixed


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def shown(monkeypatch):
    """The bars that stood together, each time that one moved."""
    frames, update = set(), Progress.update

    def watched(bars, *arguments, **keywords):
        frames.add(tuple(task.description for task in bars.tasks))
        update(bars, *arguments, **keywords)

    monkeypatch.setattr(Progress, "update", watched)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    return frames


def test_a_slow_fit_shows_its_stages_in_one_display_and_gives_the_cursor_back(shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    KNN(scale="learned").fit(mixed(60)[0], "y")
    assert ("Fitting", "Learning the distance") in shown
    assert terminal.getvalue().count("\x1b[?25l") == terminal.getvalue().count("\x1b[?25h") == 1


def test_nothing_is_shown_but_on_a_terminal(shown, capsys):
    with progress.progress("Working", 1) as advance:
        advance(1)
    assert (shown, capsys.readouterr().err) == (set(), "")
