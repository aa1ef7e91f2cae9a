"""A distance taken apart by column, and the columns that made a row's neighbours near."""

import numpy as np

from assay.base.arrays import Array, Floats
from assay.base.numbers import counted
from assay.knn.encoding.hashing import sample_rows
from assay.knn.encoding.learned import LearnedSpace
from assay.knn.encoding.space import FeatureSpace
from assay.knn.explain.gaps import GapWorking
from assay.knn.explain.query import ExplainedRow
from assay.knn.explain.wording import added, chain, figure
from assay.knn.results import DistanceTerm, Influence, WorkedDistance
from assay.knn.voting.predictor import Predictor
from assay.options.knn import INNER_PRODUCT, LEARNED

SCALINGS = {
    "standard": "Each number is divided by its column's standard deviation",
    "range": "Each number is divided by its column's range",
    "rank": "Each number is replaced by its rank in its column",
    "none": "Numbers are compared as they are",
    LEARNED: "Each value has a place, learned so that rows with like targets lie near each other",
}


# The formula, what a column adds, and the last step with its terms put in.
_FORMULAS = {
    "euclidean": ("sqrt(sum of gap^2)", "gap^2", "sqrt({terms})"),
    "manhattan": ("sum of gap", "gap", "{terms}"),
    "chebyshev": ("the largest gap", "gap", "max({terms})"),
    "minkowski": ("(sum of gap^{p})^(1/{p})", "gap^{p}", "({terms})^(1/{p})"),
    "hamming": ("the share of columns that differ", "gap", "({terms}) / {count}"),
    "gower": ("the mean gap", "gap", "({terms}) / {count}"),
    "cosine": ("1 - cosine = (sum of gap^2) / 2, with rows of length 1", "gap^2", "({terms}) / 2"),
    INNER_PRODUCT: ("minus the sum of the products", "term", "{terms}"),
    LEARNED: ("sqrt(sum of terms)", "term", "sqrt({terms})"),
}


_TYPICAL_ROWS = 2000
# Of more columns than the first number, only the second are spelt out.
_MOST_TERMS, _LEADING_TERMS = 12, 6


def worked_distance(
    model: Predictor, query: ExplainedRow, index: int, distance: float
) -> WorkedDistance:
    space, schema, other = model.space, model.schema, model.rows.values[index].astype(np.float64)
    values = query.values
    gaps = space.gaps(values, other[None])[0]
    if isinstance(space, LearnedSpace):
        parts = space.terms(values, other)
    elif space.distance == INNER_PRODUCT:
        parts = 0.0 - space.products(values, other[None])[0]
    else:
        parts = gaps if space.power == np.inf else gaps**space.power
    largest_only = space.distance == "chebyshev"
    gather = max if largest_only else sum
    total, working = float(gather(parts.tolist())), GapWorking(space, values, other)
    divides = space.scale not in ("rank", LEARNED) and space.projection is None
    divides &= space.distance not in ("cosine", "hamming", INNER_PRODUCT)
    ours, theirs, terms = query.cells, schema.cells(other), []
    for at in space.active.tolist():
        numeric, weight = not schema.categorical[at], working.weight(at)
        difference = float(working.filled[0, at] - working.filled[1, at]) if numeric else None
        if space.scale == LEARNED and None in (ours[at], theirs[at]):
            # A blank has a place of its own.
            difference = None
        unit = float(space.origin_and_unit[1][at] / weight) if numeric and divides else None
        share = float(parts[at] / total) if 0 < total < np.inf and not largest_only else None
        measured = (difference, unit, float(gaps[at]), float(parts[at]), share, weight)
        shown = (working.stand_ins(at), working.numbers(at))
        terms.append(DistanceTerm(schema.names[at], ours[at], theirs[at], *measured, *shown))
    count = len(terms) if space.distance == "hamming" else space.feature_count
    terms = _with_whole_vectors(space, terms, values, other)
    leading, rest = terms, []
    if len(terms) > _MOST_TERMS:
        ranked = sorted(terms, key=lambda term: -abs(term.term))
        leading, rest = ranked[:_LEADING_TERMS], [gather(t.term for t in ranked[_LEADING_TERMS:])]
    figures = [figure(each) for each in (*(term.term for term in leading), *rest)]
    joined = ", ".join(figures) if largest_only else added(figures)
    formula, term_name, last_step = (
        text.format(p=figure(space.p or 0), terms=joined, count=count)
        for text in _FORMULAS[LEARNED if space.scale == LEARNED else space.distance]
    )
    arithmetic = f"{last_step} = {figure(distance)}"
    if space.distance == "cosine" and not working.lengths.all():
        arithmetic = "1, since a row of zeros has no direction"
    return WorkedDistance(
        int(model.rows.numbers[index]),
        formula,
        term_name,
        tuple(terms),
        total,
        distance,
        arithmetic,
        leading=tuple(leading),
        rest=sum(rest),
        notes=tuple(working.notes()),
    )


def _with_whole_vectors(
    space: FeatureSpace, terms: list[DistanceTerm], query: Array, other: Array
) -> list[DistanceTerm]:
    """With one term for each vector, in place of its coordinates'."""
    by_feature: dict[str, list[DistanceTerm]] = {}
    for at, term in zip(space.active.tolist(), terms, strict=True):
        by_feature.setdefault(space.schema.columns[at].vector or term.column, []).append(term)
    for name, places in space.schema.vectors.items():
        if not (own := by_feature.get(name)):
            continue
        gap = float(np.linalg.norm([term.gap for term in own], space.power))
        if isinstance(space, LearnedSpace):
            both = np.array([query, query], np.float64)
            both[1, places] = other[places]
            gap = float(np.linalg.norm(np.diff(space.points(both), axis=0)))
        total = (max if space.power == np.inf else sum)([term.term for term in own])
        share = None if own[0].share is None else sum(term.share or 0 for term in own)
        ours, theirs = (_vector_text(row[places]) for row in (query, other))
        by_feature[name] = [
            DistanceTerm(name, ours, theirs, None, None, gap, total, share, working={})
        ]
    return [own[0] for own in by_feature.values()]


def _vector_text(vector: Array) -> str | None:
    figures = [figure(value) for value in vector.tolist()]
    return None if np.isnan(vector).all() else f"[{chain(figures, ', ', 4)}]"


def column_influences(model: Predictor, values: Array, nearest: list[int]) -> tuple[Influence, ...]:
    space, stored = model.space, model.rows.values
    spread = sample_rows(model.schema, model.rows, _TYPICAL_ROWS, seed=0).values
    near, typical = space.gaps(values, stored[nearest]), space.gaps(values, spread)
    power, names = min(space.power, 2.0), list(model.schema.names)
    shown = set(space.active.tolist())
    for name, places in model.schema.vectors.items():
        # A vector's first coordinate stands for it all.
        for gaps in (near, typical):
            gaps[:, places[0]] = np.linalg.norm(gaps[:, places], power, axis=1)
            gaps[:, places[1:]] = 0
        names[places[0]], shown = name, shown - set(places[1:].tolist())
    terms = np.array([(near**power).mean(axis=0), (typical**power).mean(axis=0)])
    saved: Floats = (terms[1] - terms[0]).clip(min=0)
    if not saved.sum() > 0:
        return ()
    shares, near, typical = saved / saved.sum(), near.mean(axis=0), typical.mean(axis=0)
    return tuple(
        Influence(
            names[at],
            float(shares[at]),
            float(near[at]),
            float(typical[at]),
            (float(terms[0, at]), float(terms[1, at])),
            power,
        )
        for at in sorted(sorted(shown), key=lambda at: -shares[at])
    )


def measuring(model: Predictor) -> str:
    settings, sentence = model.settings, SCALINGS[model.space.scale]
    if settings.distance == INNER_PRODUCT:
        return "The distance to each is minus the sum of the products of the two rows' values."
    if model.schema.vectors and settings.scale not in ("none", LEARNED):
        sentence += ", and a vector as a whole by its spread"
    if settings.weighted:
        sentence += ", and columns count by how much they say about the target"
    if settings.components:
        sentence += f", then smoothed through {counted(settings.components, 'principal component')}"
    if len(model.space.categorical) and settings.scale != LEARNED:
        weight = "their column's weight" if settings.weighted else "1"
        sentence += f". Different categories are {weight} apart"
    name = "cosine" if settings.distance == "cosine" else settings.distance.capitalize()
    return f"The {name} distance to each is measured. {sentence}."
