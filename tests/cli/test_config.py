from pathlib import Path

import pytest


def configured(assay, line, toml, encoding="utf-8"):
    Path("gate.toml").write_text(toml, encoding=encoding)
    return assay(f"{line} --config gate.toml")


def outcome(run):
    assert run.out, run.err
    return run.status, [run.json[key] for key in ("metrics", "slices", "requirements", "threshold")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_gives_what_the_same_flags_give(assay, encoding):
    toml = """
        truth = "truth"
        score = "score"
        positive = 1
        threshold = 0.3
        by = ["radius:15"]
        cost = { fp = 5, fn = 100 }
        confidence = 0.9
        drop-missing = true
        find_weak = false
        require = "recall>=0.9"
        json = true
    """
    typed = assay(
        "report diagnosis.csv --truth truth --score score --positive 1 --threshold 0.3 --json "
        "--by radius:15 --cost fp=5,fn=100 --confidence 0.9 --drop-missing --require recall>=0.9"
    )
    assert outcome(configured(assay, "report diagnosis.csv", toml, encoding)) == outcome(typed)
    assert typed.json["threshold"] == 0.3


def test_a_typed_flag_wins(assay):
    run = configured(assay, "counts --tp 0 --json", "tp = 80\nfn = 10\nfp = 5\ntn = 105")
    assert run.json["confusion"] == [[0, 10], [5, 105]]


def test_a_typed_requirement_adds_to_the_files(assay):
    line = "counts --tp 80 --fn 20 --fp 5 --tn 105 --json --require accuracy>=0.5"
    run = configured(assay, line, 'require = ["recall>=0.95"]')
    assert [item["verdict"] for item in run.json["requirements"]] == ["fail", "pass"]
    assert run.status == 1


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('requires = ["recall>=0.9"]', "Did you mean require?"),
        ('matrix = "1 2; 3 4"', "assay report has no such flag"),
        ('[report]\nrequire = ["recall>=0.9"]', "'report'"),
        ('config = "other.toml"', "no such flag"),
        ("require = recall>=0.9", "not valid TOML"),
        ('drop-missing = "no"', "true or false"),
        ('truth = ["a", "b"]', "a single value"),
        ("drop-missing = true\ndrop_missing = false", "twice"),
        ("seed = 1.5", "--seed"),
        ('output = "report.pdf"', ".html"),
    ],
)
def test_a_fault_in_the_file_stops_the_run(assay, toml, message):
    run = configured(assay, "report diagnosis.csv", toml)
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_a_file_that_cannot_be_read(assay):
    assert "Save it as UTF-8" in configured(assay, "counts", "tp = 1", "utf-16").err
    assert "Cannot read --config 'absent.toml'" in assay("counts --config absent.toml").err


def test_the_file_in_the_manual_is_accepted(assay):
    page = (Path(__file__).resolve().parents[2] / "docs" / "ci.md").read_text(encoding="utf-8")
    rows = (f"{i},{'fm'[i % 4 // 2]},{30 + i % 60},{i % 2},{0.1 + i % 2 * 0.8}" for i in range(400))
    Path("visits.csv").write_text("\n".join(["patient,sex,age,ill,risk", *rows]))
    run = configured(assay, "report visits.csv", page.partition("```toml")[2].partition("```")[0])
    assert (run.status, run.err) == (0, "Saved report.html\nSaved report.md\n")
