"""The column that names each row, by which the rows of several tables are paired."""

from __future__ import annotations

from collections.abc import Sequence

from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables import names
from assay.tables.request import Request
from assay.tables.table import InputTable
from assay.tables.ties import names_cases


def id_column(
    tables: Sequence[InputTable], given: str | None, request: Request, cluster: str | None = None
) -> str | None:
    first, *others = tables
    if given is not None and request.by_position:
        return next((table for table in tables if table.has(given)), first).find(given, "id")
    if given is not None:
        spellings = [table.find(given, "id") for table in tables]  # Each must have it.
        return spellings[0]
    found = [names.matches("id", table.columns) for table in tables]
    if all(len(each) == 1 for each in found):
        return found[0][0]
    common = [name for name in first.columns if all(table.has(name) for table in others)]
    ids = [name for name in common if names_cases(name)]
    # Row numbers may count each file's own order, so only a name such as PassengerId is trusted.
    if others and len(ids) == 1 and names.name_words(ids[0])[-1] == "id":
        return ids[0]
    if request.by_position or not (others or request.model is not None):
        return found[0][0] if len(found[0]) == 1 else None
    if request.roles.tries and cluster in common:
        return cluster
    # A submission and its solution both start with the id.
    if others and first.columns[1:] and first.columns[0] in common and not request.no_header:
        ids = ids or [first.columns[0]]
    raise InputError(_question(ids, common, several_files=bool(others)))


def _question(ids: Sequence[str], common: Sequence[str], several_files: bool) -> str:
    example = Message(", as in {fix}", fix=mention("id", ids[0], quoted=True)) if ids else ""
    if not several_files:
        return Message(
            "Name the column that says which case a row is of with {--id COLUMN}{example}. If "
            "every model has its cases in the same order, pass {--by-position True}.",
            example=example,
        )
    # A query and an item name a row together.
    ranked = Message(" If they are items ranked for each query, pass {--task ranking}.")
    return Message(
        "Name the column that joins the files with {--id COLUMN}{example}. {offer} If their rows "
        "are in the same order, pass {--by-position True}.{ranked}",
        ranked=ranked if len(common) > 1 else "",
        example=example,
        offer=f"They share {listing(common)}." if common else "They share no column name.",
    )
