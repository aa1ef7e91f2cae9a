"""Status 1 is a failed requirement and nothing else, whatever becomes of the process."""

import errno
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from assay.base.errors import InputError
from assay.cli import streams
from tests.cli.test_running import COUNTS, process

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's devices")
BUFFERED = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@on_linux
def test_a_pass_with_a_full_stderr_is_a_pass_and_writes_every_file(tmp_path):
    with open("/dev/full", "w") as full:
        line = f"{COUNTS} --require recall>=0.5 -o a.json -o b.md"
        run = process(line, stderr=full, cwd=tmp_path, env=BUFFERED)
    assert run.returncode == 0
    assert sorted(os.listdir(tmp_path)) == ["a.json", "b.md"]


@on_linux
def test_bad_input_with_a_closed_stderr_is_bad_input(closed_pipe):
    assert process("report", stderr=closed_pipe, env=BUFFERED).returncode == 2


@on_linux
def test_a_full_stdout_is_one_line_and_files_are_still_saved(assay, monkeypatch):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        run = assay(f"{COUNTS} -o a.json")
    assert run.status == 2
    assert run.err.splitlines()[1:] == [
        "Error: Cannot write the output, or a temporary file: No space left on device."
    ]
    assert Path("a.json").exists()


@pytest.mark.parametrize("name", ["stdout", "stderr"])
def test_a_stream_may_be_absent(assay, monkeypatch, name):
    with monkeypatch.context() as patch:
        patch.setattr(sys, name, None)
        run = assay(f"{COUNTS} --json -o a.json")
        getattr(sys, name).close()
    assert run.status == 0
    assert "Saved" not in run.out
    assert Path("a.json").exists()


@on_linux
@pytest.mark.parametrize(
    ("module", "failure"),
    [
        ("numpy", "raise MemoryError"),
        ("typer", "raise ImportError('failed to map segment from shared object')"),
        # What OpenBLAS does when it cannot have its buffers.
        ("numpy", "import ctypes; ctypes.CDLL(None).exit(1)"),
    ],
)
def test_an_import_that_fails_for_memory_is_a_crash(tmp_path, module, failure):
    (tmp_path / f"{module}.py").write_text(failure)
    assert process(COUNTS, cwd=tmp_path).returncode == 70


def test_a_file_that_cannot_be_written_does_not_cost_the_next(assay, monkeypatch):
    def refuse(_):
        raise InputError("No room for it.")

    monkeypatch.setattr("assay.reports.markdown_text", refuse)
    run = assay(f"{COUNTS} -o a.md -o b.json")
    assert (run.status, run.err) == (2, "Saved b.json\nError: No room for it.\n")


@pytest.mark.parametrize(("platform", "closed"), [("win32", True), ("linux", False)])
def test_windows_calls_a_closed_pipe_an_invalid_argument(monkeypatch, platform, closed):
    monkeypatch.setattr(sys, "platform", platform)
    assert streams.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument")) == closed
    assert not streams.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.csv"))


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_is_shown_escape_codes_and_a_program_is_given_them(assay, monkeypatch):
    label = "a\x1b]0;title\x07\x9b2J"
    rows = [f"{x},{label if x < 6 else 'b'},{label if x < 5 else 'b'}" for x in range(12)]
    Path("t.csv").write_text("\n".join(["x,y,p", *rows]), encoding="utf-8")
    assert assay("knn fit t.csv --target y --ignore p -k 1 --scale none --save m.knn").status == 0
    assert json.loads(assay("knn predict m.knn t.csv --json").out)["rows"][0]["pred"] == label
    monkeypatch.setenv("TERM", "dumb")
    for line in (
        "knn predict m.knn t.csv",
        "knn predict m.knn t.csv --json",
        "knn neighbors m.knn -k 1",
        "knn explain m.knn --set x=1",
        "report t.csv --truth y --pred p --steps",
    ):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", terminal := Terminal())
            run = assay(line)
        shown = terminal.getvalue() + run.err
        assert run.status == 0, line
        assert "title" in shown, line
        assert not {"\x1b", "\x07", "\x9b"} & set(shown), line


def test_nothing_but_the_standard_library_is_imported_before_errors_are_caught():
    script = "import sys, assay.cli; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "assay" in loaded
    assert not {"numpy", "typer", "rich", "polars"} & set(loaded)
