"""Which columns hold the queries, the items, the scores and the relevance."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from assay.base.errors import InputError
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.cells.labels import fold
from assay.tables.cells.verdicts import YES_OR_NO
from assay.tables.names import is_better_lower, look_alikes, matches, name_words, usual
from assay.tables.request import Columns, ModelColumns, RankingColumns, Request
from assay.tables.roles.arguments import Arguments
from assay.tables.roles.chooser import design_columns, file_stems
from assay.tables.roles.further import check_one_or_each
from assay.tables.roles.glance import Glance, holds_cells
from assay.tables.roles.weights import weight_scale
from assay.tables.table import InputTable
from assay.tables.ties import TieColumn, first_cells, tie_columns

# The usual names, the surest first. Each may also end in "id".
_USUAL = {
    "query": (("query", "q", "topic", "question"), ("user", "customer"), ("session",)),
    "item": (
        ("item", "doc", "docno", "document", "corpus", "passage", "neighbor"),
        ("product", "movie", "film", "article", "p", "neighborrow"),
    ),
    "truth": (("relevance", "relevant", "rel", "isrelevant", "qrel"), ("rating", "grade", "gain")),
    "score": (("similarity",), ("rank", "position"), ("distance",)),
}
_OF_NEIGHBORS = "neighbor_row"
_MOST_GRADES = 11
_ONE_ITEM_A_ROW = " A ranking has a row for each query and item, with its score or its rank."


@dataclass(frozen=True)
class TableColumns:
    """What is read from one table, under its own names."""

    query: str
    item: str | None
    # A column for each model that it holds.
    scores: tuple[str, ...] = ()
    relevance: str | None = None
    # Whether it says which items are relevant: with no `relevance`, all that it lists.
    judges: bool = False
    # What is said of each query: its weight, cluster and subgroups.
    of_query: tuple[str, ...] = ()

    def needed(self) -> list[str]:
        names = (self.query, self.item, *self.scores, self.relevance, *self.of_query)
        return list(dict.fromkeys(filter(None, names)))

    def numeric(self) -> set[str]:
        return {*self.scores, self.relevance or ""} - {"", self.query, self.item, *self.of_query}


@dataclass
class RankingChooser:
    tables: Sequence[InputTable]
    truth_table: InputTable | None
    given: Arguments
    request: Request
    notes: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)

    def choose(self) -> tuple[Columns, list[TableColumns]]:
        every = [*self.tables, *filter(None, [self.truth_table])]
        weight, cluster, by = design_columns(every, self.given)
        asked = [name for name in (weight, cluster, *by) if name]
        own = [self._of_results(at, asked) for at in range(len(self.tables))]
        if self.truth_table is not None:
            own.append(self._of_truth(self.truth_table, own[0], asked))
        elif not any(each.judges for each in own):
            raise InputError(
                f"Cannot tell which items are relevant from {listing(self.tables[0].columns, 30)}. "
                + Message("Name the column with {--truth}, or give {--truth-file}.")
            )
        else:
            self.notes.append(
                Message(
                    "Relevant items that have no row are unknown; {--truth-file} can list them."
                )
            )
        relevance = next((each.relevance for each in own if each.relevance), "")
        if {"rating", "stars"} & set(name_words(relevance)):
            self.notes.append(f"Any {relevance!r} above 0 is relevant, so give a dislike 0.")
        columns = Columns(
            relevance,
            self._models(own),
            weight,
            cluster,
            own[0].query,
            by,
            look_alikes=look_alikes(by, [name for table in every for name in table.columns]),
            weight_scale=self._weight_scale(every, weight),
            ranking=RankingColumns(own[0].item, self._lower_first(own)),
        )
        columns = self._with_unasked(columns, every, own)
        wanted = columns.shared()
        for at, table in enumerate(every):
            held = (n for n in wanted if n in table.parts[0].names and n != columns.id)
            of_query = (n for n in held if n != columns.truth or n in asked)
            own[at] = replace(own[at], of_query=tuple(of_query))
        return replace(columns, guesses=tuple(dict.fromkeys(self.guesses))), own

    def _of_results(self, at: int, asked: Collection[str]) -> TableColumns:
        table, single = self.tables[at], self.given.single
        named = [name for model in self._given_models(at) for name in model.scores]
        scores = [table.find(name, "score") for name in named]
        found: dict[str, str] = {
            role: table.find(single[role], role) for role in ("query", "item") if role in single
        }
        if (
            self.truth_table is None
            and "truth" in single
            and (not at or table.has(single["truth"]))
        ):
            found["truth"] = table.find(single["truth"], "truth")
        of_neighbors = _OF_NEIGHBORS in table.columns
        if of_neighbors:
            found.setdefault("query", table.columns[0])

        def free() -> list[str]:
            return [name for name in table.columns if name not in (*scores, *found.values())]

        for role in ("query", "item"):
            if role not in found and (name := _by_name(role, free(), table)):
                found[role] = name
        alone = len(self.tables) == 1 and self.truth_table is None and "model" not in single
        for role in ("query",) if alone else ("query", "item"):
            if role not in found:
                raise InputError(_unknown(role, table) + _ONE_ITEM_A_ROW)
        # A neighbour's label is its class, and says nothing of the query.
        if self.truth_table is None and "truth" not in single and not of_neighbors:
            rest = [name for name in free() if name not in asked]
            found |= {"truth": name} if (name := _by_name("truth", rest, table)) else {}
        if not scores:
            if not (name := _by_name("score", [n for n in free() if n not in asked], table)):
                raise InputError(_unknown("score", table) + _ONE_ITEM_A_ROW)
            scores = [name]
        taken = [*found.values(), *scores]
        if twice := next((name for name in taken if taken.count(name) > 1), None):
            raise InputError(f"The column {twice!r} is named twice. Give each role its own.")
        if "item" not in found:
            self.notes.append(
                Message("With no {--item}, ties go against the model and there is no baseline.")
            )
        relevance = found.get("truth")
        return TableColumns(
            found["query"], found.get("item"), (*scores,), relevance, bool(relevance)
        )

    def _given_models(self, at: int) -> Sequence[ModelColumns]:
        given, count = self.given.models, len(self.tables)
        if any(len(model.scores) != 1 for model in given):
            raise InputError(
                Message("A ranking has one {--score}. For several models, use {assay compare}.")
            )
        if count == 1 or not given:
            return given
        check_one_or_each(given, count)
        return [given[at % len(given)]]

    def _of_truth(
        self, table: InputTable, results: TableColumns, asked: Collection[str]
    ) -> TableColumns:
        named = self.given.single.get("truth")
        found = {} if named is None else {"truth": table.find(named, "truth")}
        wanted = {"query": results.query, "item": results.item or ""}
        found |= {role: table.find(each, role) for role, each in wanted.items() if table.has(each)}

        def free() -> list[str]:
            return [name for name in table.columns if name not in (*found.values(), *asked)]

        for role in ("query", "item", "truth"):
            if role not in found and (name := _by_name(role, free(), table)):
                found[role] = name
        if "truth" not in found and (scored := matches("score", free())):
            found["truth"] = scored[0]
        if lacking := [role for role in ("query", "item") if role not in found]:
            if len(lacking) != len(free()):
                raise InputError(
                    f"{table.name} has no column {wanted[lacking[0]]!r}, only "
                    f"{listing(table.columns, 30)}. Call its {lacking[0]} column as the results do."
                )
            for role, name in zip(lacking, free(), strict=True):
                found[role] = name
                self._guess(f"Guessed that {name!r} is the {role} in {table.name}.")
        if "truth" not in found:
            self._check_only_listed(table, free())
        return TableColumns(found["query"], found["item"], (), found.get("truth"), judges=True)

    def _check_only_listed(self, table: InputTable, rest: Sequence[str]) -> None:
        """To pass over a column of grades would make relevant the items that it rules out."""
        if graded := [name for name in rest if _may_be_relevance(table, name)]:
            raise InputError(
                f"{graded[0]!r} in {table.name} may say how relevant each item is. "
                + Message(
                    "If so, pass {truth}. If every item listed is relevant, leave that column out.",
                    truth=mention("truth", graded[0], quoted=True),
                )
            )
        said = f"Took every item in {table.name} to be relevant to its query"
        if rest:
            self._guess(f"{said}, whatever {listing(rest, 4)} says.")
        else:
            self.notes.append(f"{said}.")

    def _models(self, own: Sequence[TableColumns]) -> tuple[ModelColumns, ...]:
        scores = [name for each in own for name in each.scores]
        names = [model.name for model in self.given.models] or scores
        if len(self.tables) > 1:
            names = file_stems(self.tables)
        if self.request.several_models and self.request.model is None and len(names) < 2:
            raise InputError(
                Message(
                    "A comparison needs two or more models: repeat {--score}, give one file for "
                    "each, or name the column that tells them apart with {--model}."
                )
            )
        return tuple(ModelColumns(n, None, (s,)) for n, s in zip(names, scores, strict=True))

    def _lower_first(self, own: Sequence[TableColumns]) -> tuple[str, ...]:
        scores = tuple(dict.fromkeys(name for each in own for name in each.scores))
        if self.request.better is not None:
            return scores if self.request.better == "lower" else ()
        if lower := tuple(filter(is_better_lower, scores)):
            self.notes.append(f"Put the lowest {listing(lower)} first, going by its name.")
        return lower

    def _weight_scale(self, every: Sequence[InputTable], name: str | None) -> float:
        if name is None or self.request.weight_kind == "counts":
            return 1.0
        if earlier := self.request.earlier:
            return earlier.weight_scale
        return weight_scale(Glance(next(t for t in every if name in t.parts[0].names)), name)

    def _with_unasked(
        self, columns: Columns, every: Sequence[InputTable], own: Sequence[TableColumns]
    ) -> Columns:
        """With the columns that may tie queries together or mark weak ones."""
        taken = {name for each in own for name in each.needed()}
        taken |= set(filter(None, [self.given.single.get("model")]))
        ties: dict[str, TieColumn] = {}
        others: dict[str, None] = {}
        for table, mine in zip(every, own, strict=True):
            if self.request.judged or self.request.find_weak:
                steady = _steady(table, mine.query, taken)
                unsteady = set(table.parts[0].names) - set(steady)
                found = tie_columns(table.parts, {*unsteady, columns.cluster or ""}, None)
                ties |= {tie.name: tie for tie in found if self.request.judged}
                others |= dict.fromkeys(steady if self.request.find_weak else ())
        rest = (name for name in others if name not in columns.shared())
        return replace(columns, ties=tuple(ties.values()), others=tuple(rest))

    def _guess(self, note: str) -> None:
        self.notes.append(note)
        self.guesses.append(note)


def _by_name(role: str, free: Sequence[str], table: InputTable) -> str | None:
    tiers = [[n for n in free if fold(n).removesuffix("id") in names] for names in _USUAL[role]]
    if role == "truth":
        tiers.append(usual("truth", free))
    elif role == "score":
        tiers[:0] = [usual("score", free), usual("pred", free)]
    found = next((names for names in tiers if names), [])
    if len(found) > 1:
        raise InputError(
            Message.of(f"{listing(found)} in {table.name} could each be ", mention(role), ".")
            + " Name one."
        )
    return found[0] if found else None


def _unknown(role: str, table: InputTable) -> str:
    offered = f"Cannot tell which column of {table.name} is the {role}, among "
    offered += f"{listing(table.columns, 30)}. Name it with "
    return Message.of(offered, mention(role), ".")


def _may_be_relevance(table: InputTable, name: str) -> bool:
    for cells in first_cells(table.parts[0], [name]):
        if holds_cells(cells.dtype) and not cells.dtype.is_temporal():
            rows = replace(table.sample([name]), frame=cells.to_frame(name))
            numbers, text = rows.readable_numbers(name)
            if text is not None:
                return {fold(each) for each in rows.text(name).drop_nulls()} <= {*YES_OR_NO}
            return bool(np.nanmin(numbers, initial=np.inf) < _MOST_GRADES)
    return False


def _steady(table: InputTable, query: str, taken: Collection[str]) -> list[str]:
    """The columns that keep one value within each query, in the first rows."""
    rest = [name for name in table.columns if name not in taken]
    queries, *columns = [*table.sample([query]).frame, *first_cells(table.parts[0], rest)]
    return [
        cells.name
        for cells in columns
        if holds_cells(cells.dtype)
        and queries.to_frame().with_columns(cells).n_unique() == queries.n_unique()
    ]
