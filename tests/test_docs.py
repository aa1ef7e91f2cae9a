"""The commands and code in the manual run, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from assay.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
OUTPUT = re.compile(r"^```text\n(.*?)^```", re.DOTALL | re.MULTILINE)
VERDICTS = (0, 1, 3)


def blocks(page):
    return BLOCK.findall(page.read_text("utf-8"))


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["assay"]:
            yield words[1 : next((at for at, w in enumerate(words) if w in (">", ">>", "|")), None)]


@pytest.mark.parametrize("page", [*filter(blocks, PAGES)], ids=lambda page: page.stem)
def test_what_a_page_shows_runs(page, tmp_path, monkeypatch, capsys):
    for folder in (tmp_path, tmp_path / "examples" / "data"):
        shutil.copytree(ROOT / "examples" / "data", folder, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in blocks(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), names)
        for words in commands(block) if language == "sh" else ():
            assert main(words) in VERDICTS, f"{words}: {capsys.readouterr().err}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_pages_and_headings(page):
    text = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8")))
    assert linked == {page.name for page in PAGES[1:]}


def test_the_output_in_the_readme_is_real(capsys, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert main(["report", "examples/data/diagnosis.csv", "--require", "recall>=0.95"]) == 3
    assert capsys.readouterr().out.startswith(OUTPUT.findall(PAGES[0].read_text("utf-8"))[0])


def test_the_output_in_the_tutorial_is_real(capsys):
    assert main(["report", str(ROOT / "examples" / "data" / "diagnosis.csv")]) == 0
    printed = capsys.readouterr().out
    matrix, metrics = OUTPUT.findall((ROOT / "docs" / "tutorial.md").read_text("utf-8"))
    assert matrix in printed
    assert metrics in printed
