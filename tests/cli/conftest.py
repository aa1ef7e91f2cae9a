import json
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from assay.cli import main

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "data"


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def value(self, metric):
        assert self.out, self.err
        return self.json["metrics"][metric]["value"]


@pytest.fixture
def assay(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds the examples. `more` need no quoting."""
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def run(line, *more):
        status = main([*shlex.split(line), *map(str, more)])
        return Run(status, *capsys.readouterr())

    return run
