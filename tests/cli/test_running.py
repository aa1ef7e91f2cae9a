"""Exit statuses, streams and files: what a pipeline relies on."""

import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import assay as library
from assay.cli.commands import build_app

COUNTS = "counts --tp 80 --fn 10 --fp 5 --tn 105"
COMMANDS = typer.main.get_command(build_app()).commands


def process(line, *options, **settings):
    command = [sys.executable, *options, "-m", "assay", *line.split()]
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | settings
    return subprocess.run(command, text=True, **settings)


@pytest.mark.parametrize(
    ("caught", "missed", "status", "verdict"),
    [(59, 0, 0, "pass"), (80, 20, 1, "fail"), (58, 0, 3, "unproven")],
)
def test_the_exit_status_is_the_verdict(assay, caught, missed, status, verdict):
    run = assay(
        f"counts --tp {caught} --fn {missed} --fp 5 --tn 99 --require recall>=0.95 -o r.json"
    )
    assert run.status == status
    assert json.loads(Path("r.json").read_text())["verdict"] == verdict


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("report absent.csv", "absent.csv"),
        ("report", "Missing argument"),
        ("reprot diagnosis.csv", "report"),
        ("report diagnosis.csv --treshold 0.3", "--threshold"),
        ("report diagnosis.csv --seed x", "--seed"),
        ("report diagnosis.csv --truth nothing", "'nothing'"),
        ("report diagnosis.csv --require recall", "recall"),
        ("report two_models.csv --pred logistic --pred tree", "assay compare"),
        ("counts --tp 1 --tp 2 --fn 1 --fp 1 --tn 1", "--tp is given more than once"),
        ("counts --tp 80", "--fn, --fp, --tn"),
        ("counts --tp -1 --fn 1 --fp 1 --tn 1", "--tp"),
        ("report absent.csv -o report.pdf", ".html, .md, .json or .xlsx"),
        ("report absent.csv -o nowhere/report.md", "no folder"),
    ],
)
def test_bad_input_is_a_plain_message_and_status_2(assay, line, message):
    run = assay(line)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert "Traceback" not in run.err


@pytest.mark.parametrize("line", ["describe", "report", "report diagnosis.csv --truth", "counts"])
def test_a_message_acts_on_no_markup_or_escape_code(assay, line):
    run = assay(line, "[red]x[/red]\x1b[2J")
    assert run.status == 2
    assert "[red]x[/red]" in run.err
    assert "\x1b" not in run.err


@pytest.mark.parametrize(
    ("error", "status"),
    [(ZeroDivisionError(), 70), (SystemExit(1), 70), (KeyboardInterrupt(), 130)],
)
def test_a_crash_or_ctrl_c_is_never_a_verdict(assay, monkeypatch, error, status):
    def broken(*_, **__):
        raise error

    monkeypatch.setattr("assay.reports.show", broken)
    run = assay(COUNTS, "-o", "r.md")
    assert run.status == status
    assert ("Traceback" in run.err) == (status == 70)
    assert Path("r.md").exists() == (status == 70)


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe as another error")
@pytest.mark.parametrize("flag", ["--steps", "--json"])
def test_a_closed_pipe_ends_quietly_and_files_are_still_saved(tmp_path, flag):
    reader, writer = os.pipe()
    os.close(reader)
    run = process(f"{COUNTS} {flag} -o r.md", stdout=writer, cwd=tmp_path)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, "Saved r.md\n")


def test_a_small_report_from_stdin_is_lean_and_survives_an_ascii_terminal():
    table = "truth,pred\n" + "né,né\nyes,né\nyes,yes\n" * 5
    settings = {
        "input": table,
        "encoding": "utf-8",
        "env": os.environ | {"PYTHONIOENCODING": "ascii"},
    }
    run = process("report - --steps", "-X", "importtime", **settings)
    assert run.returncode == 0, run.stderr
    assert "10 / 15" in run.stdout
    assert "n\\xe9" in run.stdout
    loaded = set(re.findall(r"\| +([\w.]+)$", run.stderr, re.MULTILINE))
    assert "numpy.lib" in loaded
    heavy = ("numba", "sklearn", "scipy.stats", "pandas", "matplotlib", "xlsxwriter")
    assert not [name for name in loaded if name.startswith(heavy)]


def test_the_version(assay):
    run = assay("--version")
    assert (run.status, run.out) == (0, f"assay {library.__version__}\n")


def test_every_output_is_saved_and_records_the_command(assay):
    run = assay(f"{COUNTS} --require 'recall>=0.5' --json -o a.json -o a.html -o a.md -o a.xlsx")
    assert run.status == 0
    assert run.json == json.loads(Path("a.json").read_text())
    assert run.err.split("\n")[:-1] == [f"Saved a.{end}" for end in ("json", "html", "md", "xlsx")]
    assert f"assay {COUNTS} --require 'recall" in Path("a.md").read_text(encoding="utf-8")


def test_steps_beside_json_leave_stdout_as_json(assay):
    run = assay(f"{COUNTS} --json --steps")
    assert run.value("accuracy") == 0.925
    assert "TP / (TP + FN)" in run.err


@pytest.mark.parametrize(
    "line",
    [
        "report kept.xlsx -o kept.xlsx",
        "report kept.xlsx -o new.md -o ./kept.xlsx",
        "report 'k*.xlsx' -o kept.xlsx",
        "report . -o kept.xlsx",
        "report diagnosis.csv --truth-file kept.xlsx --id id -o kept.xlsx",
        "compare diagnosis.csv kept.xlsx --id id -o kept.xlsx",
        "report kept.xlsx --config out.toml",
    ],
)
def test_an_input_is_never_overwritten(assay, line):
    Path("kept.xlsx").write_bytes(b"the only copy")
    Path("out.toml").write_text('output = "kept.xlsx"')
    run = assay(line)
    assert run.status == 2
    assert "would overwrite" in run.err
    assert Path("kept.xlsx").read_bytes() == b"the only copy"


def test_an_earlier_output_is_replaced(assay):
    Path("r.json").write_text("old")
    assert (
        assay("report progression.csv --require 'mae[sex=*]<=500' --by 'sex:*' -o r.json").status
        == 0
    )
    assert json.loads(Path("r.json").read_text())["task"] == "regression"


@pytest.mark.parametrize("command", ["", "report", "counts", "compare", "describe", "knn fit"])
def test_help_has_examples_and_fits_80_columns(assay, command):
    run = assay(f"{command} --help")
    assert run.status == 0
    assert f"assay {command}".strip() in run.out.partition("Examples")[2]
    assert max(map(len, run.out.split("\n"))) <= 80


@pytest.mark.parametrize(
    ("command", "function"),
    [("report", "evaluate"), ("compare", "compare"), ("counts", "from_counts")],
)
def test_each_keyword_is_a_flag_of_the_same_name(command, function):
    keywords = set(inspect.signature(getattr(library, function)).parameters) - {"data"}
    flags = {flag for option in COMMANDS[command].params for flag in option.opts}
    assert {f"--{name.replace('_', '-')}" for name in keywords} <= flags


def test_a_command_is_given_its_flags_only_where_it_may_run():
    built = typer.main.get_command(build_app(["counts", "--tp", "1"])).commands
    assert [name for name, command in built.items() if command.params] == ["counts"]


def test_knn_commands_have_the_same_checks(assay):
    before = Path("penguins.csv").read_bytes()
    for line in (
        "knn fit penguins.csv --target species --save penguins.csv",
        "knn predict model.knn penguins.csv -o penguins.csv",
    ):
        assert "would overwrite" in assay(line).err
    assert Path("penguins.csv").read_bytes() == before
    assert "more than once" in assay("knn fit penguins.csv -k 1 -k 2").err
