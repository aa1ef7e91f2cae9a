"""The same input is answered with keywords in Python, and with flags by the command."""

import copy
import pickle
import re
import warnings
from pathlib import Path

import pytest

import assay as library
from assay.base.messages import Message, for_shell
from assay.cli.notices import warnings_as_notes

FLAG = re.compile(r"(?<![\w-])--[a-z]")
KEYWORD = re.compile(r"\b(?:truth|pred|score|positive|cluster|require|threshold|task|keep)=")


@pytest.mark.parametrize(
    ("line", "call", "keyword", "flag"),
    [
        (
            "report diagnosis.csv --confidence 2",
            lambda: library.evaluate("diagnosis.csv", confidence=2),
            "confidence= takes",
            "--confidence takes",
        ),
        (
            "report gaps.csv",
            lambda: library.evaluate("gaps.csv"),
            "drop_missing=True",
            "--drop-missing",
        ),
        ("counts --tp 80", lambda: library.from_counts(tp=80), "fn=", "--fn"),
        (
            "report progression.csv --beta 2",
            lambda: library.evaluate("progression.csv", beta=2),
            "beta=",
            "--beta",
        ),
        (
            "knn fit penguins.csv --p 3",
            lambda: library.KNN(p=3),
            "distance='minkowski'",
            "--distance minkowski",
        ),
        (
            "knn fit penguins.csv --clean",
            lambda: library.KNN(clean=True).fit("penguins.csv"),
            "target=",
            "--target",
        ),
    ],
)
def test_an_error(assay, line, call, keyword, flag):
    Path("gaps.csv").write_text("truth,pred\n1,1\n0,\n0,0\n")
    with pytest.raises(library.InputError) as refused:
        call()
    assert keyword in str(refused.value)
    assert not FLAG.search(str(refused.value))
    printed = assay(line).err
    assert flag in printed
    assert keyword not in printed


@pytest.mark.parametrize(
    ("keywords", "part", "option"),
    [
        ({}, lambda data: data["conclusion"]["next_step"], "require"),
        ({"require": "accuracy>=0.999"}, lambda data: data["conclusion"], "sequential"),
        ({}, lambda data: data["findings"], "cluster"),
        ({}, lambda data: data["origin"]["notes"], "positive"),
    ],
    ids=["next step", "conclusion", "finding", "note"],
)
def test_a_part_of_a_result(assay, keywords, part, option):
    kinds = ["cat", "dog", "dog"]
    rows = [f"{row // 4},{kinds[row % 3]},{kinds[row % 3]}" for row in range(400)]
    Path("visits.csv").write_text("\n".join(["patient,truth,pred", *rows]))
    flags = [f"--{name}={value}" for name, value in keywords.items()]
    in_python = str(part(library.evaluate("visits.csv", **keywords).to_dict()))
    in_shell = str(part(assay("report visits.csv --json", *flags).json))
    assert (f"{option}=" in in_python, f"--{option}" in in_python) == (True, False)
    assert (f"{option}=" in in_shell, f"--{option}" in in_shell) == (False, True)


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("report diagnosis.csv", lambda: library.evaluate("diagnosis.csv")),
        ("report progression.csv", lambda: library.evaluate("progression.csv")),
        (
            "knn fit diagnosis.csv --target truth -k 3",
            lambda: library.KNN(k=3).fit("diagnosis.csv", "truth").report(),
        ),
    ],
)
def test_every_page_keeps_to_one_wording(assay, line, call):
    printed, result = assay(line, "-o", "shell.md", "-o", "shell.json").out, call()
    assert FLAG.search(printed)
    assert not KEYWORD.findall(printed)
    assert not FLAG.findall(str(result))
    for ending in ("md", "json"):
        result.save(f"python.{ending}")
        assert not FLAG.findall(Path(f"python.{ending}").read_text("utf-8"))
        assert not KEYWORD.findall(Path(f"shell.{ending}").read_text("utf-8"))


def test_a_warning_becomes_a_note_with_flags(capsys):
    with warnings_as_notes():
        warnings.warn(Message("Pass {--drop-missing True}."), stacklevel=1)
        warnings.warn(UserWarning(3, "others"), stacklevel=1)
    assert capsys.readouterr().err == "Note: Pass --drop-missing.\nNote: (3, 'others')\n"


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_keeps_both_wordings(copied):
    message = Message("{name!r} has gaps. Pass {--weight-kind counts}.", name="{age}")
    for same in (copied(message), copied(library.InputError(message)).args[0]):
        assert same == "'{age}' has gaps. Pass weight_kind='counts'."
        assert for_shell(same) == "'{age}' has gaps. Pass --weight-kind counts."
