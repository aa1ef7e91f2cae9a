"""What the columns mean: the classes, and what each score is a score of."""

import re
from collections.abc import Sequence

from assay.base.errors import InputError
from assay.base.labels import Label, natural_order
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.cells.labels import fold
from assay.tables.limits import MAX_CLASSES, MAX_FRACTIONAL_CLASSES
from assay.tables.names import role_of
from assay.tables.request import Columns, Request
from assay.tables.roles.meaning import Meaning, Reading, Remarks
from assay.tables.roles.outputs import ModelOutput, both_named
from assay.tables.roles.quantities import FEW_CLASSES
from assay.tables.roles.survey import ColumnFacts, Survey
from assay.tables.roles.unlabelled import doubtful_marks


class ClassColumns:
    """The classes that the truth, the predictions and the scores name, in natural order."""

    def __init__(self, survey: Survey, columns: Columns, request: Request) -> None:
        self.survey, self.columns, self.request = survey, columns, request
        self._said = Remarks()
        self.notes, self.guess = self._said.notes, self._said.guess
        self.actual = _classes(survey.truth)
        self._models = [
            ModelOutput(model, survey, columns, request, self._said) for model in survey.models
        ]
        self.preds = [model.pred for model in self._models if model.pred]
        seen = self._seen(self.preds)
        for model in self._models:
            model.name_scores(seen)
        # For each model: its score columns, and the class of each whose name or place says it.
        self.scores = [model.scores for model in self._models]
        self.named = [model.named for model in self._models]
        scored = (label for named in self.named for label in named.values())
        self.labels = natural_order(dict.fromkeys([*seen, *scored]))

    def meaning(
        self,
        task: str,
        labels: Sequence[Label],
        positive: Label | None = None,
        guessed: bool = False,
    ) -> Meaning:
        readings = tuple(model.reading(positive) for model in self._models)
        self._note_scores(readings)
        self._note_unused()
        self._warn_of_look_alikes(labels)
        self._said.findings += doubtful_marks(self.survey, self.columns, self.request)
        said = self._said
        notes, guesses = (tuple(dict.fromkeys(each)) for each in (said.notes, said.guesses))
        findings = tuple(dict.fromkeys(said.findings))
        return Meaning(task, tuple(labels), positive, guessed, readings, notes, findings, guesses)

    def _seen(self, preds: Sequence[ColumnFacts]) -> list[Label]:
        seen, given = dict.fromkeys(self.actual), self.columns.labels
        if given and (unlisted := seen.keys() - set(given)):
            raise InputError(
                f"{self.survey.truth.name!r} holds {listing(natural_order(unlisted))}, which "
                + Message("{--labels} does not list. It lists {given}.", given=listing(given))
            )
        seen.update(dict.fromkeys(given))
        known = set(seen)
        for pred in preds:
            said = _classes(pred)
            unknown = natural_order(label for label in said if label not in known)
            all_wrong = len(known) + len(said) == 2 and pred.numeric == self.survey.truth.numeric
            if len(unknown) == len(said) and not all_wrong:
                raise InputError(self._nothing_shared(pred, unknown))
            if unknown:
                self._said.warn(
                    "unknown-predicted-labels",
                    f"{pred.name!r} predicts {listing(unknown)}, which the truth never holds. "
                    "Each such row counts as an error.",
                )
            seen.update(dict.fromkeys(unknown))
        if len(seen) > MAX_CLASSES:
            raise InputError(f"There are {len(seen):,} classes, and the limit is {MAX_CLASSES:,}.")
        return list(seen)

    def _nothing_shared(self, pred: ColumnFacts, said: Sequence[Label]) -> str:
        truth, most = self.survey.truth, max(FEW_CLASSES, 0.9 * self.survey.rows)
        ids = [column.name for column in (truth, pred) if len(column.labels) > most]
        fix = (
            Message(
                "{id!r} differs in nearly every row, like an id. Check {--truth} and {--pred}.",
                id=ids[0],
            )
            if ids
            else Message(
                "Spell the classes alike in both; if these are scores, name them with {--score}."
            )
        )
        if not ids and truth.numeric != pred.numeric and truth.whole and pred.whole:
            fix += Message(" If the numbers are codes, list their names in order with {--labels}.")
        return (
            f"No predicted label occurs in the truth: {truth.name!r} holds "
            f"{listing(natural_order(self.actual), 4)}, and {pred.name!r} holds "
            f"{listing(said, 4)}. " + fix
        )

    def _note_scores(self, readings: Sequence[Reading]) -> None:
        """One sentence for all the models that were read alike."""
        alike: dict[Label, list[str]] = {}
        # The score columns that are not probabilities, by the reason.
        ranking: dict[str, list[str]] = {}
        for reading, model in zip(readings, self._models, strict=True):
            if model.scores and (reading.pred_is_score or not model.named):
                for name, label in reading.score_classes.items():
                    alike.setdefault(label, []).append(name)
            if model.scores and not reading.probabilities:
                inside = all(score.within_unit for score in model.scores)
                why = "do not add up to 1" if inside else "go outside 0..1"
                ranking.setdefault(why, []).extend(score.name for score in model.scores)
        for label, names in alike.items():
            self.notes.append(f"Read {listing(dict.fromkeys(names))} as scores for {label!r}.")
        for why, names in ranking.items():
            shown = listing(dict.fromkeys(names))
            self.notes.append(f"The scores in {shown} {why}: they rank, but are not probabilities.")

    def _note_unused(self) -> None:
        used = {pred.name for pred in self.preds}
        if not (unused := [name for name in self.columns.same_classes if name not in used]):
            return
        scores = [name for model in self.columns.models for name in model.scores]
        fix = both_named(unused[0], list(dict.fromkeys(scores)))
        note = f"Did not use {listing(unused, 4)}, with the same classes as the truth. "
        note += Message("If that is the prediction, pass {fix}.", fix=fix)
        if self.columns.truth_guessed and role_of(unused[0]) != "pred":
            truth = mention("truth", unused[0], quoted=True)
            note += Message(" If it is the truth, pass {truth}.", truth=truth)
        self.guess(note)

    def _warn_of_look_alikes(self, labels: Sequence[Label]) -> None:
        groups: dict[str, list[Label]] = {}
        for label in labels:
            groups.setdefault(_look(label), []).append(label)
        alike = [group for look, group in groups.items() if look and len(group) > 1]
        if alike:
            shown = "; ".join(" and ".join(listing([each]) for each in g[:3]) for g in alike[:4])
            more = f"; and {len(alike) - 4} more" if len(alike) > 4 else ""
            self._said.warn(
                "look-alike-labels",
                f"Some labels look alike but count as different classes: {shown}{more}. If they "
                "are the same, spell them alike.",
            )


def _look(label: Label) -> str:
    """Signs and points tell numbers apart, but leading zeros do not."""
    if not isinstance(label, str):
        return str(label).casefold()
    plain = re.sub(r"^0+(?=[0-9]+$)", "", fold(label))
    return plain and plain + "".join(re.findall("[<>≤≥+]", label))


def _classes(column: ColumnFacts) -> list[Label]:
    if column.counts is None:
        most = MAX_FRACTIONAL_CLASSES if column.fractional else MAX_CLASSES
        raise InputError(
            f"{column.name!r} has more than {most:,} distinct values, which is the limit for "
            + Message(
                "classes. If they are ids, check {--truth} and {--pred}; if they are "
                "quantities, pass {--pred} with {--task regression}."
            )
        )
    return column.labels
