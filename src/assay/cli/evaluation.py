"""The commands for evaluation. Each loads the library only when it runs."""

from typing import Annotated

import assay
from assay.cli.flags import Given, OwnFlags, argument, examples
from assay.cli.notices import notify
from assay.cli.output import finish

_TABLE = argument(
    "FILE", "CSV, TSV, Parquet, Arrow, JSON Lines, xlsx, a quoted glob, or - for stdin."
)
_MODELS = argument("FILE", "One file with a column a model, or a file a model, joined by --id.")
_TERM = argument("TERM", "A metric, alias or term. Leave it out to list them all.")
_SUMMARIES = argument("FILE", "Files from --save-summary, or a quoted glob of them.")


@examples(
    "assay report predictions.csv",
    "assay report visits.csv --truth ill --score risk --cluster patient \\",
    "    --threshold auto --require 'recall>=0.95' -o report.html",
    "assay report scores.csv --truth-file truth.csv --id id --cost fp=5,fn=100",
)
def report(given: Given, own: OwnFlags, data: Annotated[str, _TABLE]) -> None:
    """Measure one model's predictions, and judge them against requirements."""
    save_rule = given.pop("save_rule", None)
    result = assay.evaluate(data, **given)
    _save_rule(result, save_rule)
    finish(result, own)


@examples(
    "assay counts --tp 80 --fn 10 --fp 5 --tn 105 --steps",
    "assay counts --tp 59 --fn 0 --fp 9 --tn 132 --require 'recall>=0.95'",
    "assay counts --matrix '50 3 2; 4 40 6; 1 5 39' --labels cat,dog,fox",
)
def counts(given: Given, own: OwnFlags) -> None:
    """Measure from the four counts, or from a confusion matrix."""
    if len(given.get("labels", ())) == 1:
        given["labels"] = [label.strip() for label in given["labels"][0].split(",")]
    finish(assay.from_counts(**given), own)


@examples(
    "assay compare models.csv --truth price --pred forest --pred linear",
    "assay compare new.csv old.csv --truth-file truth.csv --id id \\",
    "    --metric average_precision --require 'difference>=-0.01'",
)
def compare(given: Given, own: OwnFlags, data: Annotated[list[str], _MODELS]) -> None:
    """Say which model is better on the same rows, or that the rows cannot tell."""
    finish(assay.compare(data if len(data) > 1 else data[0], **given), own)


@examples("assay describe", "assay describe sensitivity", "assay describe lazy learning")
def describe(given: Given, own: OwnFlags, words: Annotated[list[str] | None, _TERM] = None) -> None:
    """Explain a metric or a term: what it answers, its formula, and when to use it."""
    from assay.catalogue.glossary import look_up
    from assay.cli.describe import entry_text, index_text

    print(entry_text(look_up(" ".join(words))) if words else index_text())


@examples(
    "assay report monday.csv --save-summary monday.summary",
    "assay merge monday.summary tuesday.summary --require 'recall>=0.9'",
    "assay merge 'days/*.summary' --save-summary month.summary -o month.html",
)
def merge(given: Given, own: OwnFlags, summaries: Annotated[list[str], _SUMMARIES]) -> None:
    """Report on the rows of several summary files together. A flag replaces the saved one."""
    from assay.evaluation.evaluator import merged_files
    from assay.tables import find_distinct_files

    save_summary, save_rule = (given.pop(name, None) for name in ("save_summary", "save_rule"))
    merged = merged_files(find_distinct_files(summaries), given)
    result = merged.result()
    if save_summary is not None:
        merged.save(save_summary)
        notify(f"Saved {save_summary}")
    _save_rule(result, save_rule)
    finish(result, own)


def _save_rule(result: "assay.Evaluation", path: str | None) -> None:
    if path is not None:
        result.rule().save(path)
        notify(f"Saved {path}")


COMMANDS = (report, counts, compare, describe, merge)
