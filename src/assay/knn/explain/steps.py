"""One prediction, taken apart into the four steps of k-NN."""

from dataclasses import replace

import numpy as np

from assay.base.arrays import Array
from assay.base.findings import Conclusion, Finding
from assay.base.labels import Label
from assay.base.numbers import SHARE, counted
from assay.base.text import listing
from assay.knn.explain.distances import column_influences, measuring, worked_distance
from assay.knn.explain.query import ExplainedRow
from assay.knn.explain.weighing import Weighing, worked_calibration
from assay.knn.explain.wording import chain, figure
from assay.knn.results import Explanation, Influence, Neighbor, Vote
from assay.knn.voting.predictor import Predictor
from assay.knn.voting.votes import entry_shares
from assay.options.knn import INNER_PRODUCT, LEARNED
from assay.results.records import Origin
from assay.summaries.grouping import sum_at

# Past k, at most this many tied rows are listed.
_TIED_ROWS = 20
_TIE_RULES = {
    "share": "the nearer class, or if they are as near the larger, or else the lowest label",
    "first": "the lowest label",
}


def explain(
    model: Predictor, query: ExplainedRow, image: tuple[int, int] | None, origin: Origin
) -> Explanation:
    schema, values = model.schema, query.values
    near = _Voters(model, values)
    prediction = schema.label(model.predict(values[None])[0][0]) if schema.task else None
    weighing = Weighing(model, near.neighbors, near.indexes, near.count)
    votes = weighing.weighed(near.votes(prediction))
    worked_vote = None if prediction is None else weighing.worked(votes, prediction)
    worked = worked_distance(model, query, near.indexes[0], near.neighbors[0].distance)
    influences = column_influences(model, values, near.indexes)
    arithmetic = _vote_arithmetic(votes) if votes else ""
    if worked_vote and not votes:
        ((_, lines),) = worked_vote.sums
        arithmetic = " = ".join(lines[1:])
    return Explanation(
        conclusion=_conclusion(model, query, near, prediction, votes, influences),
        origin=origin,
        findings=query.findings
        + _beyond_range(model, values)
        + _identical(model, near.neighbors[0]),
        target=schema.target,
        task=schema.task,
        settings=model.settings,
        narration=(
            f"k = {model.k}: the answer comes from the {model.k} nearest of "
            f"{counted(len(model.rows), 'training row')}.",
            measuring(model),
            near.sorting() + _weighing(model, weighing.formula, near.count),
            _deciding(model, votes),
        ),
        columns=schema.names,
        query=query.cells,
        row=query.row,
        id=query.id,
        actual=query.actual,
        row_source=query.source,
        changed=query.changed,
        worked=worked,
        worked_vote=worked_vote,
        neighbors=near.neighbors,
        unlisted=near.count - len(near.neighbors),
        votes=votes,
        prediction=prediction,
        arithmetic=arithmetic,
        calibration=worked_calibration(model, votes),
        influences=influences,
        image=image,
    )


class _Voters:
    """The rows that vote on one query: all of them counted, and the first of them listed."""

    def __init__(self, model: Predictor, values: Array) -> None:
        self._model, finder, k = model, model.finder, model.k
        query, textbook = model.space.encode(values[None]), model.rule.ties == "first"
        voters = finder.find(query, finder.reach(k, listed=textbook)).settled()
        shares = entry_shares(voters, k, model.rule, model.vote)
        last = voters.entries.distances[np.searchsorted(np.cumsum(voters.entries.counts), k)]
        size = k if textbook else np.count_nonzero(voters.entries.distances <= last)
        self._voters, self._shares = voters.entries.take(slice(size)), shares[:size]
        self._masses = voters.masses[:size]
        self.count = int(self._voters.counts.sum())
        shown = min(self.count, k + _TIED_ROWS)
        listed = finder.find(query, finder.reach(shown, listed=True)).settled().entries
        self.indexes: list[int] = listed.rows[:shown].tolist()
        self.neighbors = tuple(
            self._neighbor(index, distance, distance == last and self.count > k)
            for index, distance in zip(self.indexes, listed.distances.tolist(), strict=False)
        )

    def _neighbor(self, index: int, distance: float, tied: bool) -> Neighbor:
        rows, schema, voters = self._model.rows, self._model.schema, self._voters
        target = 0.0 if rows.targets is None else float(rows.targets[index])
        alike = (voters.distances == distance) & (
            (voters.targets == target) | (not schema.has_classes)
        )
        weight = 1.0 if rows.weights is None else rows.weights[index]
        share = float(self._shares[alike].sum() * weight / self._masses[alike].sum())
        return replace(self._model.neighbor(index, distance, share), tied=bool(tied))

    def votes(self, winner: Label | None) -> tuple[Vote, ...]:
        model, voters, labels = self._model, self._voters, self._model.schema.labels
        if not labels:
            return ()
        codes = voters.targets.astype(np.int64)
        counts = np.bincount(codes, voters.counts, len(labels)).astype(np.int64)
        shares = sum_at(codes, self._shares, len(labels))
        chances = shares if model.calibration is None else model.calibration(shares)
        votes = [
            Vote(label, int(counts[at]), float(shares[at]), float(chances[at]))
            for at, label in enumerate(labels)
            # At a high enough price, a class that no neighbour has may be the cheaper bet.
            if counts[at] or label == winner
        ]
        return tuple(sorted(votes, key=lambda vote: (vote.label != winner, -vote.share)))

    def sorting(self) -> str:
        k, sentence = self._model.k, "The rows are sorted, nearest first."
        if self.count == k:
            return sentence
        inside = sum(not near.tied for near in self.neighbors)
        places = counted(k - inside, "place")
        return f"{sentence} {self.count - inside:,} rows tie for the last {places}, and share."


def pricing(model: Predictor) -> str:
    miss_costs = model.rule.miss_costs
    assert miss_costs is not None
    dearer = listing([model.schema.labels[int(miss_costs.argmax())]])
    needed = miss_costs.min() / miss_costs.sum()
    bar = f"over {SHARE.number(float(needed))}"
    bar = f"{bar} of the vote" if model.calibration is None else f"a probability of {bar}"
    return f"At the prices given, {dearer} wins with {bar}."


def _weighing(model: Predictor, formula: str, count: int) -> str:
    factors = {
        "its part of a shared place": count > model.k,
        f"its {model.schema.weight!r}": model.rows.weights is not None,
        "its class's weight, which is the largest class's size over its own": model.rule.balance,
    }
    said = [formula, *(name for name, applies in factors.items() if applies)]
    if model.schema.task is None or said == ["1"]:
        return ""
    return f" A row's weight is {', times '.join(name for name in said if name != '1')}."


def _deciding(model: Predictor, votes: tuple[Vote, ...]) -> str:
    if model.schema.task is None:
        return "The model has no target, so the neighbours themselves are the answer."
    sentence = "The neighbours vote" if votes else "The neighbours' targets are averaged"
    if model.vote == "uniform":
        sentence += ", and distance gives none of them more say."
    else:
        sentence += ", and the nearer ones weigh more."
    if model.rule.miss_costs is not None:
        sentence += f" {pricing(model)}"
    elif len(votes) > 1 and np.isclose(votes[0].share, votes[1].share, rtol=1e-9, atol=0):
        sentence += f" The tie goes to {_TIE_RULES[model.rule.ties]}."
    return sentence


def _vote_arithmetic(votes: tuple[Vote, ...]) -> str:
    parts = [
        f"{listing([vote.label])}: {counted(vote.neighbors, 'row')}, {SHARE.number(vote.share)}"
        for vote in votes
    ]
    return f"{chain(parts, '; ')}. So {listing([votes[0].label])}."


def _beyond_range(model: Predictor, values: Array) -> tuple[Finding, ...]:
    """A learned distance stops at each column's ends, so it hides how far past them a row lies."""
    space, ends = model.space, model.space.statistics.quantiles[:, [0, -1]].T
    outside = ((values < ends[0]) | (values > ends[1])) & ~model.schema.categorical
    columns = [model.schema.columns[at] for at in space.active if outside[at]]
    if space.scale != LEARNED or not (names := [c.name for c in columns if not c.vector]):
        return ()
    message = (
        f"This row is outside the training rows' range in {listing(names, 5)}. It is placed at "
        "the end of that range, so its neighbours may be less like it than their distances say."
    )
    return (Finding("beyond-range", message),)


def _identical(model: Predictor, nearest: Neighbor) -> tuple[Finding, ...]:
    if nearest.distance > 0 or model.space.distance == INNER_PRODUCT:
        return ()
    message = (
        f"Training row {nearest.row:,} is at distance 0. If it is this very row, the model has "
        "already seen the answer."
    )
    return (Finding("identical-row", message, "note"),)


def _conclusion(
    model: Predictor,
    query: ExplainedRow,
    near: _Voters,
    prediction: Label | None,
    votes: tuple[Vote, ...],
    influences: tuple[Influence, ...],
) -> Conclusion:
    first, rows = near.neighbors[0], counted(near.count, "nearest row")
    if near.count > model.k:
        rows += f" (k = {model.k}, with ties)"
    blank = {
        name for name, cell in zip(model.schema.names, query.cells, strict=True) if cell is None
    }
    strongest = [
        listing([one.column]) + (" (which is blank)" if one.column in blank else "")
        for one in influences[:3]
        if one.share >= 0.05
    ]
    alike = f" They were chosen mostly by {', '.join(strongest)}." if strongest else ""
    next_step = "Check that the neighbours below really are like this row."
    if query.absent:
        next_step = "Give the other columns' values too, since the answer may turn on them."
    if prediction is None:
        who = f"row {first.row:,}" if first.id is None else listing([first.id])
        reason = f"It is the first of the {rows}, at distance {figure(first.distance)}."
        return Conclusion(f"The nearest is {who}.", reason + alike, next_step)
    answer = listing([prediction]) if votes else figure(float(prediction))
    if votes:
        reason = (
            f"{votes[0].neighbors:,} of the {rows} {'is' if votes[0].neighbors == 1 else 'are'} "
            f"{answer}, with {SHARE.number(votes[0].share)} of the vote."
        )
        if model.calibration is not None:
            reason += f" Its calibrated probability is {SHARE.number(votes[0].probability)}."
        if votes[0].probability < 0.6:
            next_step = f"The vote is close, so treat the answer with care. {next_step}"
    else:
        targets = [float(neighbor.label or 0) for neighbor in near.neighbors]
        mean = "mean" if model.vote == "uniform" else "weighted mean"
        span = f", which run from {figure(min(targets))} to {figure(max(targets))}"
        reason = f"It is the {mean} of the {rows}{span if len(targets) == near.count else ''}."
    headline = f"The predicted {model.schema.target} is {answer}."
    if query.actual is not None:
        alike += f" This row's actual {model.schema.target} is {listing([query.actual])}."
    return Conclusion(headline, reason + alike, next_step)
