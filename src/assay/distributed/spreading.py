"""Files, Dask frames and Dask arrays as tasks that each give a worker one part to read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np

from assay.base.errors import InputError
from assay.distributed.cluster import Delayed, compute, task
from assay.options.evaluation import saved_as
from assay.tables import (
    SAMPLE_ROWS,
    Arguments,
    InputTable,
    MemoryPart,
    Part,
    Request,
    Source,
    check_indexes,
    header_names,
    holds_dask,
    is_dask,
    memory_part,
    open_table,
)
from assay.tasks.registry import open_source

_ROLES = saved_as("column")


@dataclass(frozen=True)
class Spread:
    """`source` names the columns and holds no rows. `parts` has a list for each of its tables."""

    source: Source
    parts: Sequence[Sequence[Delayed]]
    # How many files or partitions the predictions are in.
    count: int


def spread(data: Any, request: Request, client: Any) -> Spread:
    if isinstance(data, list | tuple) and holds_dask(data):
        raise InputError("Give one Dask frame, with a column for each model.")
    arrays = {role: value for role in _ROLES if holds_dask(value := getattr(request, role))}
    if arrays and not (data is None or is_dask(data)):
        raise InputError(
            "Dask columns go with a Dask frame or with none. Convert one or the other."
        )
    main = _Lazy.of(data, request) if arrays or is_dask(data) else None
    plain = Request(missing=request.missing)
    truth = _Lazy.of(request.truth_file, plain) if is_dask(request.truth_file) else None
    if main:
        data, request = main.head(client)
    if truth:
        request = replace(request, truth_file=truth.head(client)[0])
    source = open_source(data, request)

    def wanted(at: int) -> list[str]:
        return list(dict.fromkeys([*source.wanted(at), *filter(None, [source.key(at)])]))

    lazies = [main, *[None] * (len(source.tables) - 1), truth]
    parts = [
        lazy.parts(wanted(at), "partition" if lazy is main else "truth partition")
        if lazy
        else [task(_part, _only(part, wanted(at))) for part in table.parts]
        for at, (table, lazy) in enumerate(zip(source.every_table, lazies, strict=False))
    ]
    count = len(parts[0]) if main else source.parts[-1].index + 1
    return Spread(_without_rows(source), parts, count)


@dataclass(frozen=True)
class _Lazy:
    """A Dask frame or None, with a request whose arrays are split as it is."""

    frame: Any
    request: Request

    @classmethod
    def of(cls, frame: Any, request: Request) -> _Lazy:
        if frame is not None and not (hasattr(frame, "columns") and frame.ndim == 2):
            raise InputError(
                "The data must be a Dask frame. Pass arrays by keyword, as in truth=y."
            )
        found = [each for each in _columns(request) if is_dask(each)]
        rows = next((a.chunks[0] for a in found if np.isfinite(_rows(a))), None)
        lazy = cls(frame, _mapped(request, lambda column: _split(column, rows)))
        counts = sorted({each.npartitions for each in lazy._collections()})
        if len(counts) > 1:
            raise InputError(
                f"The Dask columns have {counts[0]} and {counts[-1]} partitions, so their rows "
                "cannot be paired. Put them in one Dask frame, or repartition them alike."
            )
        return lazy

    def head(self, client: Any) -> tuple[Any, Request]:
        """The first rows, from which columns are found by their names and their look."""
        for blocks in self._blocks():
            (heads,) = compute(client, task(_heads, after=blocks))
            if len(heads[0]):
                break
        return _filled(self.frame is not None, self.request, heads)

    def parts(self, wanted: Sequence[str], name: str) -> list[Delayed]:
        lazy, frame = self, self.frame
        offered = [] if frame is None else [*header_names(list(frame.columns))]
        kept = [at for at, column in enumerate(offered) if column in wanted]
        if kept and header_names(list(frame.columns[kept])) == [offered[at] for at in kept]:
            lazy = replace(self, frame=frame[list(frame.columns[kept])])
        known = (frame is not None, _blanked(self.request), offered)
        return [
            task(_partition, *known, index, f"{name} {index + 1}", after=blocks)
            for index, blocks in enumerate(lazy._blocks())
        ]

    def _collections(self) -> list[Any]:
        return [each for each in (self.frame, *_columns(self.request)) if each is not None]

    def _blocks(self) -> list[tuple[Delayed, ...]]:
        every = self._collections()
        # Optimised one by one, columns of one frame could come out in different partitions.
        each = (np.ravel(_delayed(one, optimised=len(every) == 1)) for one in every)
        return list(zip(*each, strict=True))


def _delayed(collection: Any, optimised: bool) -> Any:
    return collection.to_delayed(optimize_graph=optimised)


def _rows(column: Any) -> float:
    return float(sum(column.chunks[0])) if hasattr(column, "chunks") else np.nan


def _split(column: Any, rows: tuple[int, ...] | None) -> Any:
    """The column in blocks of whole rows, of these lengths if both are known."""
    if not is_dask(column):
        if rows is None or len(column) != sum(rows):
            raise InputError(
                "A column in memory cannot be paired with Dask columns of another or an unknown "
                "length. Put them all in one Dask frame."
            )
        return import_module("dask.array").from_array(
            np.asarray(column), chunks={0: rows, **_across(column)}
        )
    if not hasattr(column, "chunks"):
        return column
    if rows is None or np.isnan(_rows(column)):
        return column.rechunk(_across(column))
    if _rows(column) != sum(rows):
        raise InputError(
            f"Each column needs one value for each row, but one Dask array has {sum(rows):,} "
            f"and another {len(column):,}."
        )
    return column.rechunk({0: rows, **_across(column)})


def _across(column: Any) -> dict[int, int]:
    return dict.fromkeys(range(1, np.ndim(column)), -1)


def _mapped(request: Request, change: Callable[[Any], Any]) -> Request:
    """With each column that is given as values changed, always in the same order."""

    def within(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: within(item) for key, item in value.items()}
        if isinstance(value, list | tuple) and any(hasattr(item, "__len__") for item in value[:1]):
            return list(map(within, value))
        return value if value is None or isinstance(value, str | int) else change(value)

    return replace(request, **{role: within(getattr(request, role)) for role in _ROLES})


def _columns(request: Request) -> list[Any]:
    found: list[Any] = []
    _mapped(request, found.append)
    return found


def _blanked(request: Request) -> Request:
    """With no rows and no connection in it, so that it is cheap to send."""
    blanked = _mapped(request, lambda _: np.empty(0))
    return replace(blanked, truth_file=None, train_predictions=None, scheduler=None)


def _filled(framed: bool, blanked: Request, blocks: Sequence[Any]) -> tuple[Any, Request]:
    rest = iter(blocks)
    return next(rest) if framed else None, _mapped(blanked, lambda _: next(rest))


def _heads(*blocks: Any) -> list[Any]:
    return [getattr(block, "iloc", block)[:SAMPLE_ROWS].copy() for block in blocks]


def _partition(
    framed: bool, blanked: Request, offered: Sequence[str], index: int, name: str, *blocks: Any
) -> Part:
    frame, request = _filled(framed, blanked, blocks)
    held = {} if frame is None else getattr(open_table(frame).parts[0], "data", {})
    columns = [*held.items(), *Arguments.of(request, [*offered, *held]).arrays.items()]
    check_indexes(columns)
    return replace(memory_part(columns, name, index, request.missing), lists=request.roles.sets)


def _part(part: Part) -> Part:
    return part


def _only(part: Part, wanted: Sequence[str]) -> Part:
    """Columns in memory have to travel, so only those that will be read do."""
    if not isinstance(part, MemoryPart) or not set(wanted) <= set(part.names):
        return part
    return replace(part, names=tuple(wanted), data={name: part.data[name] for name in wanted})


def _without_rows(source: Source) -> Source:
    def bare(table: InputTable) -> InputTable:
        return InputTable(table.name, (Part(index=0, name=table.name, names=table.parts[0].names),))

    return replace(
        source,
        tables=tuple(map(bare, source.tables)),
        truth_table=source.truth_table and bare(source.truth_table),
        request=_blanked(source.request),
    )
