"""The single values of a column that `*` judges by ranges. One that is shown to fail, fails."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from assay.base.labels import Label
from assay.catalogue.selectors import EVERY
from assay.evaluation.requirements import Claim, claims, requirements_of
from assay.options.evaluation import Options
from assay.statistics.model import ModelEvidence
from assay.streaming.run import Dataset
from assay.streaming.subgroups import MOST_SUBGROUPS, Levels
from assay.tables import matches

# A value with fewer rows than this cannot fail once its many rivals are allowed for.
_FEWEST_ROWS = 5


def claims_within_ranges(
    dataset: Dataset, options: Options, whole: ModelEvidence
) -> Iterator[Claim]:
    """Of the kept rows, which are all or a blind sample. The user's own ranges are left whole."""
    if dataset.totals is None:
        return
    rows, names = dataset.totals.sample, list(dataset.totals.groups)
    for column in rows.by:
        of_every = tuple(
            each.text
            for each in requirements_of(options, whole)
            if each.subgroup and each.subgroup[1] == EVERY
            if matches(each.subgroup[0], names) == [column.name]
        )
        few = column.codes is not None and len(column.labels) <= MOST_SUBGROUPS
        if not (of_every and few and column.name in dataset.ranged):
            continue
        parts = {
            value: rows.scored_only().take(index)
            for value, index in Levels.of(column, None).groups()
            if value is not None and len(index) >= _FEWEST_ROWS
        }
        groups: dict[Label | None, ModelEvidence] = {
            value: replace(whole, summary=dataset.task.summarise(part, dataset.design))
            for value, part in parts.items()
            if part.weights is None or part.weights.any()
        }
        if groups:
            yield from claims(replace(options, require=of_every), whole, {column.name: groups})
