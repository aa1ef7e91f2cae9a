"""No update is lost, no output overwrites another, and a pipe stays a pipe."""

import json
import os
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import assay as library
from assay.base import container, updates
from assay.base.files import atomic_write, locked
from assay.cli import main
from tests.cli.test_running import COUNTS

on_posix = pytest.mark.skipif(os.name != "posix", reason="It needs links and named pipes")
FIT = "knn fit 0.csv --target truth --ignore pred -k 1 --scale none --save kept"


@pytest.fixture
def days(assay):
    """Three tables of ten rows, none like another."""
    for day in range(3):
        rows = [f"{10 * day + n}.5,{n % 2},{int(n > day)}" for n in range(10)]
        Path(f"{day}.csv").write_text("\n".join(["x,truth,pred", *rows]))


def at_once(monkeypatch, kind, *lines):
    """Each command, once it has read the file, gives the other time to read it too."""
    both, load = threading.Barrier(2, timeout=0.3), kind.load

    def slow_load(path, **options):
        loaded = load(path, **options)
        try:
            both.wait()
        except threading.BrokenBarrierError:
            return loaded
        raise AssertionError("Both read the file before either wrote it.")

    with monkeypatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr(kind, "load", slow_load)
        return list(pool.map(main, map(str.split, lines)))


def test_two_additions_at_once_are_both_kept(assay, days, monkeypatch):
    assay(FIT)
    before = set(os.listdir())
    assert at_once(monkeypatch, library.KNN, "knn add kept 1.csv", "knn add ./kept 2.csv") == [0, 0]
    assert len(library.KNN.load("kept")) == 30
    assert set(os.listdir()) == before


def test_two_merges_into_one_summary_are_both_kept(assay, days, monkeypatch):
    for day, name in enumerate(["kept", "one", "two"]):
        library.evaluate(f"{day}.csv", save_summary=name)
    lines = [f"merge kept {name} --json --save-summary kept" for name in ("one", "two")]
    assert at_once(monkeypatch, library.Evaluator, *lines) == [0, 0]
    assert library.Evaluator.load("kept").rows == 30


def test_the_lock_holds_between_processes_and_ends_with_a_killed_one(tmp_path):
    script = "from assay.base.files import locked\nwith locked('f'): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as holder:
        holder.stdout.readline()
        with locked(tmp_path / "other", on_wait=lambda: pytest.fail("Another file waited.")):
            pass
        with locked(tmp_path / "f", on_wait=holder.kill):
            assert holder.wait(timeout=30) != 0
    assert not os.listdir(tmp_path)


def test_many_writers_lose_nothing(tmp_path):
    (path := tmp_path / "count").write_text("0")

    def add_one(_):
        with locked(path), atomic_write(path) as file:
            file.write(b"%d" % (int(path.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(60)))
    assert path.read_text() == "60"


@pytest.mark.parametrize(
    ("kind", "grow", "size"),
    [(library.KNN, "add", len), (library.Evaluator, "update", lambda each: each.rows)],
)
def test_python_will_not_save_over_the_update_of_another_process(
    assay, days, monkeypatch, kind, grow, size
):
    assay(FIT if kind is library.KNN else "report 0.csv --save-summary kept")
    first, ours = kind.load("kept"), kind.load("kept")
    # A program's own saves are its own affair, even one that goes back.
    getattr(kind.load("kept"), grow)("1.csv").save("kept")
    first.save("kept")
    with monkeypatch.context() as another_process:
        another_process.setattr(updates, "_own_versions", {})
        getattr(kind.load("kept"), grow)("2.csv").save("kept")
    with pytest.raises(library.InputError, match="Another process has changed 'kept'"):
        getattr(ours, grow)("1.csv").save("kept")
    ours.save("elsewhere")
    getattr(kind.load("kept"), grow)("1.csv").save("kept")
    assert (size(kind.load("kept")), size(kind.load("elsewhere"))) == (30, 20)


@pytest.mark.parametrize(
    "line",
    [
        "report 0.csv --save-summary x.json -o x.json",
        "report 0.csv --save-summary ./x.json -o a.md -o x.json",
        "knn fit 0.csv --target truth --save x.json -o x.json",
        pytest.param("report 0.csv -o x.json -o link.md", marks=on_posix),
    ],
)
def test_two_outputs_cannot_be_one_file(assay, days, line):
    if "link" in line:
        os.symlink("x.json", "link.md")
    run = assay(line)
    assert (run.status, run.out) == (2, "")
    assert "are one file" in run.err
    assert not Path("x.json").exists()


def test_one_report_may_be_named_twice(assay):
    assert assay(f"{COUNTS} -o x.json -o ./x.json").status == 0


def test_a_summary_is_not_saved_over_its_rows_in_python_either(assay, days):
    before = Path("0.csv").read_bytes()
    with pytest.raises(library.InputError, match="save_summary= would overwrite"):
        library.evaluate("[01].csv", save_summary=Path("0.csv"))
    assert Path("0.csv").read_bytes() == before


@on_posix
def test_a_named_pipe_is_written_through(assay, days):
    names = ["pipe.json", "pipe.xlsx", "pipe"]
    for name in names:
        os.mkfifo(name)
    readers = [os.open(name, os.O_RDONLY | os.O_NONBLOCK) for name in names]
    run = assay("report 0.csv -o pipe.json -o pipe.xlsx --save-summary pipe")
    report, workbook, summary = (os.read(reader, 1 << 16) for reader in readers)
    for reader in readers:
        os.close(reader)
    assert run.status == 0
    assert all(stat.S_ISFIFO(os.stat(name).st_mode) for name in names)
    assert json.loads(report)["rows"]["used"] == 10
    assert workbook.startswith(b"PK")
    Path("copy").write_bytes(summary)
    assert library.Evaluator.load("copy").rows == 10


@on_posix
def test_a_device_is_written_through(tmp_path):
    master, terminal = os.openpty()
    with atomic_write(os.ttyname(terminal)) as file:
        file.write(b"heard")
    assert os.read(master, 5) == b"heard"
    os.close(master)
    os.close(terminal)


def test_where_a_mapped_file_cannot_be_replaced_a_copy_is_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "_MAPPING_PINS_FILE", True)
    path, form = tmp_path / "file", {"kind": "demo", "version": 1}
    container.write_container(path, **form, header={}, arrays={"x": np.arange(3)})
    loaded = container.read_container(path, **form)
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert loaded.arrays["x"].tolist() == [0, 1, 2]
