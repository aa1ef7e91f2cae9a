"""What must hold for scripts, and for workers on another operating system."""

import pickle
import pickletools
import subprocess
import sys

import polars as pl

from assay.tables.request import Request
from assay.tables.source import open_predictions


def test_no_path_object_is_sent_to_a_worker(tmp_path):
    """A WindowsPath cannot be made on Linux, nor a PosixPath on Windows."""
    rows = pl.DataFrame({"truth": [1, 0], "pred": [1, 1]})
    (folder := tmp_path / "site=a").mkdir()
    rows.write_csv(folder / "a.csv")
    rows.write_parquet(folder / "b.parquet")
    sent = pickle.dumps(open_predictions(tmp_path, Request()).parts)
    words = {word for _, word, _ in pickletools.genops(sent) if isinstance(word, str)}
    assert str(folder / "a.csv") in words
    assert not any(word.startswith("pathlib") for word in words)


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import assay, dask.system\n"
        "dask.system.CPU_COUNT = 1\n"
        "print('started')\n"
        "result = assay.evaluate(truth=[1, 0, 1, 0], pred=[1, 0, 0, 0], scheduler='local')\n"
        "print(result['accuracy'].value)\n"
    )
    command = [sys.executable, str(tmp_path / "script.py")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.stdout, done.stderr) == ("started\n0.75\n", "")
