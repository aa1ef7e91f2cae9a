"""Forks, threads, a container's quota, and the Numba that is installed."""

import json
import subprocess
import sys
import threading
import tomllib
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import pytest

import assay
from assay.base import cores, numba_range
from assay.base.threads import thread_count
from assay.reports import figures

ROOT = Path(__file__).parents[2]
FORKING = """
import json, os, signal, sys
import numpy as np, polars
import assay, assay.base.forks

assay.base.forks._STUCK_SECONDS = 0.3
points = np.random.default_rng(0).normal(size=(300, 3))
classes = (points[:, 0] > 0).astype(int)
jobs = {"file": lambda: assay.evaluate(sys.argv[1])["roc_auc"].value}

def in_child(job):
    if child := os.fork():
        return os.waitpid(child, 0)
    signal.alarm(60)
    try:
        print(json.dumps(job()), flush=True)
    except assay.InputError as error:
        print(json.dumps(str(error)), flush=True)
    os._exit(0)

in_child(jobs["file"])
model = assay.KNN(k=3, scale="none", threads=2).fit(points, classes)
jobs |= {
    "arrays": lambda: assay.evaluate(truth=classes, score=points[:, 1])["roc_auc"].value,
    "search": lambda: assay.search.Index(points, threads=2).query(points, k=2)[1].tolist(),
    "model": lambda: model.predict(points).tolist(),
    "model on a file": lambda: len(assay.KNN(k=1, scale="none").fit(sys.argv[1], "truth")),
}
for job in jobs.values():
    print(json.dumps(job()), flush=True)
    in_child(job)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks by default")
def test_a_forked_child_gets_the_same_answer_or_is_told_to_spawn():
    command = [sys.executable, "-c", FORKING, ROOT / "examples/data/diagnosis.csv"]
    early, *answers = map(json.loads, subprocess.check_output(command).splitlines())
    assert len(answers) == 10
    parent, child = answers[::2], answers[1::2]
    # Polars that has been imported and not yet used survives.
    assert early == parent[0]
    assert child[1:4] == parent[1:4]
    for at in (0, 4):
        assert child[at] == parent[at] or 'get_context("spawn")' in child[at]


def test_pages_saved_from_threads_leave_matplotlib_as_it_was(monkeypatch):
    result = assay.from_counts(tp=8, fn=1, fp=2, tn=9)
    figure = assay.reports.lay_out(result).figures()["confusion"]
    inside, most = [], []

    def linger(*_):
        inside.append(1)
        threading.Event().wait(0.05)
        most.append(len(inside))
        inside.pop()

    from assay.reports.figures.svg import inline_svg

    monkeypatch.setitem(figures._DRAWINGS, "confusion", linger)
    with matplotlib.rc_context({"font.size": 17}), ThreadPoolExecutor(3) as pool:
        before = dict.copy(matplotlib.rcParams)
        list(pool.map(inline_svg, [figure] * 3, "abc"))
        assert dict.copy(matplotlib.rcParams) == before
    assert most == [1, 1, 1]


V1 = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "10000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/", {"cpu.max": "9900000 100000\n"}, 64),
        ("0::/pod/job", {"pod/cpu.max": "300000 100000", "pod/job/cpu.max": "max 100000"}, 3),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/1f", V1 | {"cpu/cpu.cfs_quota_us": "400000\n"}, 4),
        ("2:cpu,cpuacct:/", V1 | {"cpu/cpu.cfs_quota_us": "-1\n"}, 64),
        (None, {}, 64),
    ],
)
def test_a_cpu_quota_limits_the_threads(tmp_path, monkeypatch, membership, files, expected):
    for name, text in (files | ({"cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(cores, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert (thread_count(), thread_count(100)) == (expected, 100)


def test_numba_outside_the_declared_range_is_named():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert numba_range.REQUIREMENT in project["dependencies"]
    for version in ("0.60.0", f"0.{numba_range.FIRST_UNTESTED[1]}.0rc1", "1.0.0"):
        with pytest.warns(RuntimeWarning, match=f"Numba {version}.*pip install"):
            numba_range.check_numba(version)
    with warnings.catch_warnings(action="error"):
        numba_range.check_numba("0.61.0")
