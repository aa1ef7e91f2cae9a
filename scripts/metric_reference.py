"""Rewrite the reference in docs/metric-reference.md from the catalogue of metrics.

python scripts/metric_reference.py
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from assay.catalogue.glossary import METRIC_ENTRIES, Entry

PAGE = Path(__file__).resolve().parents[1] / "docs" / "metric-reference.md"
MARK = "<!-- The rest of this page is written by scripts/metric_reference.py. -->\n"


def current_page() -> str:
    written_by_hand = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return written_by_hand + MARK + "\n" + "\n\n".join(_paragraphs()) + "\n"


def _paragraphs() -> Iterator[str]:
    for topic, entries in groupby(METRIC_ENTRIES, lambda entry: entry.topic):
        yield f"## {topic}"
        for entry in entries:
            yield from (f"### `{entry.name}`", f"**{entry.title}.** {entry.meaning}", _facts(entry))


def _facts(entry: Entry) -> str:
    facts = [*entry.facts, ("Also called", ", ".join(entry.aliases))]
    return "\n".join(f"- {title}: {text}" for title, text in facts if text)


if __name__ == "__main__":
    PAGE.write_text(current_page(), encoding="utf-8", newline="\n")
