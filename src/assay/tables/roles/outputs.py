"""What one model's columns prove to be, once all the rows have been held against their names."""

from __future__ import annotations

from collections.abc import Sequence

from assay.base.errors import InputError
from assay.base.labels import Label, natural_order
from assay.base.messages import Mention, Message, mention
from assay.base.text import listing
from assay.tables.names import classes_named, may_name_output, role_of
from assay.tables.request import Columns, Request
from assay.tables.roles.confidence import (
    FEW_ROWS,
    ScoreKind,
    rises_plainly,
    score_kind,
    stays_above_half,
    unit_of,
)
from assay.tables.roles.decisions import Decisions
from assay.tables.roles.meaning import CONFIDENCE, MARGIN, Reading, Remarks
from assay.tables.roles.positive import conventional_positive, find_class
from assay.tables.roles.scores import are_probabilities, class_of_score, classes_of_scores
from assay.tables.roles.survey import ColumnFacts, ModelFacts, Survey

# Scores that add up to 100, or to a number of votes, are this near it after rounding.
_STEADY_SUM = 0.03


class ModelOutput:
    """The predicted classes are settled first, since they bear on which classes there are."""

    def __init__(
        self, model: ModelFacts, survey: Survey, columns: Columns, request: Request, said: Remarks
    ) -> None:
        self.model, self.survey, self.columns, self.request = model, survey, columns, request
        self.said, self.actual = said, survey.truth.labels
        self.as_score = self._pred_is_score()
        self.scores = (model.pred,) if model.pred and self.as_score else model.scores
        self.pred = None if self.as_score else model.pred or self._spare_prediction()
        self.decisions = model.decisions.get(self.pred.name) if self.pred else None
        # The class of each score whose name or place says it.
        self.named: dict[str, Label] = {}
        self.confidence: ColumnFacts | None = None

    def name_scores(self, classes: Sequence[Label]) -> None:
        if len(self.scores) > 1:
            self._name_several(classes)
        elif self.scores:
            self._name_one(self.scores[0], classes)

    def reading(self, positive: Label | None) -> Reading:
        spare = self.pred.name if self.pred and not self.model.pred else None
        if self.confidence and positive is not None:
            unit = unit_of(self.confidence) or 1.0
            return Reading(False, {self.confidence.name: positive}, True, spare, CONFIDENCE, unit)
        if self.confidence:
            self._leave_out([self.confidence], "each class needs its own score column")
        named = self.named
        if self.scores and positive is not None and not named:
            named = {self.scores[0].name: self._scored_class(positive)}
        lacking = [label for label in self.actual if label not in set(named.values())]
        if self.scores and lacking and (positive is None or len(self.scores) > 1):
            self._refuse_unless_spare(lacking)
        if not self.scores:
            return Reading(pred_from=spare)
        probabilities = are_probabilities(self.scores, 0.0 if self.as_score else self.model.off_one)
        form = ""
        if positive is not None and len(named) == 2 and not probabilities and self._sum_varies():
            form = MARGIN
            first, second = sorted(named, key=lambda name: named[name] != positive)
            self.said.notes.append(
                f"Took {first!r} minus {second!r} as the score for {positive!r}."
            )
        return Reading(self.as_score, named, probabilities, spare, form)

    def _pred_is_score(self) -> bool:
        pred, truth, request = self.model.pred, self.survey.truth, self.request
        if pred is None or not pred.fractional:
            return False
        if pred.counts is not None and set(pred.labels) <= set(self.actual):
            return False
        if len(self.actual) > 2 and truth.fractional:
            return False
        settled = pred.within_unit or request.roles.positive or request.positive is not None
        named = self.model.scores and not self.columns.scores_found
        if len(self.actual) > 2 or not settled or named:
            raise InputError(
                f"{pred.name!r} holds numbers from {pred.low:g} to {pred.high:g}, not the classes "
                f"of {truth.name!r}: {listing(self.actual)}. "
                + Message(
                    "Name the predicted classes with {--pred}, or scores with {--score} "
                    "(one column for each class, if they are more than two)."
                )
            )
        if self.model.scores:
            unused = listing(score.name for score in self.model.scores)
            self.said.notes.append(Message("Did not use {unused}; see {--score}.", unused=unused))
        return True

    def _spare_prediction(self) -> ColumnFacts | None:
        """A column under no usual name is the prediction if the scores bear that out."""
        actual = set(self.actual)
        spares = [
            spare
            for spare in self.model.spares
            if spare.name in self.model.decisions
            and 2 * len(actual.intersection(spare.labels)) > len(spare.labels)
        ]
        if confident := [spare for spare in spares if self._has_confidence_in(spare)]:
            return self._only_confident(list(filter(self._errs, confident)) or confident)
        cut = [spare for spare in spares if self._errs(spare) and self._is_cut_elsewhere(spare)]
        if len(cut) != 1 or not self.columns.scores_found:
            return None
        scores = listing(score.name for score in self.scores)
        self.said.guess(f"Took {cut[0].name!r} as the prediction: it is a threshold on {scores}.")
        return cut[0]

    def _errs(self, spare: ColumnFacts) -> bool:
        """If not, it may be a copy of the truth, which would make any model perfect."""
        return not self.model.decisions[spare.name].were_all_right()

    def _has_confidence_in(self, spare: ColumnFacts) -> bool:
        if len(self.scores) != 1 or self.columns.score_of == "positive":
            return False
        score, decisions = self.scores[0], self.model.decisions[spare.name]
        if self.columns.score_of == "predicted":
            return True
        if self._class_named(score, self.actual, decisions) is not None:
            return False
        if len(self.actual) > 2:
            return unit_of(score) is not None
        kind = score_kind(score, decisions, self._likely_positive())
        # Against a mere feature, any score that is mostly high would look doubtful.
        hinted = stays_above_half(score) or _is_called_output(spare.name)
        return kind == ScoreKind.CONFIDENCE or (kind == ScoreKind.DOUBTFUL and hinted)

    def _only_confident(self, spares: Sequence[ColumnFacts]) -> ColumnFacts | None:
        truth, score = self.survey.truth.name, self.scores[0].name
        called = [spare for spare in spares if _is_called_output(spare.name)]
        borne_out = [spare for spare in spares if rises_plainly(self.model.decisions[spare.name])]
        alike = [spare for spare in spares if spare.name in self.columns.same_classes]
        found = (
            called
            or borne_out
            or alike
            or [s for s in spares if len(self.actual) == 2 or not self._errs(s)]
        )
        if not found:
            return None
        name = found[0].name
        is_called_pred = role_of(name) == "pred"
        if self.columns.truth_guessed and may_name_output(truth) and not is_called_pred:
            # A confidence is as high where the two agree, whichever of them is the truth.
            raise InputError(
                Message(
                    "{score!r} looks like the confidence in a predicted class, and both {name!r} "
                    "and {truth!r} hold classes. Which is the truth? Pass {other}, or {same}.",
                    score=score,
                    name=name,
                    truth=truth,
                    other=mention("truth", name, quoted=True),
                    same=mention("truth", truth, quoted=True),
                )
            )
        # Its classes alone do not tell a prediction from, say, a second rater's labels.
        plain = is_called_pred or ((called or borne_out) and self._errs(found[0]))
        if len(found) > 1 or not (plain or self.columns.score_of):
            raise _which_prediction(score, [spare.name for spare in found])
        self.said.guess(f"Took {name!r} as the prediction, since {score!r} is a confidence.")
        return found[0]

    def _is_cut_elsewhere(self, spare: ColumnFacts) -> bool:
        """Whether it is a threshold on the scores, and not the one that applies anyway."""
        decisions, scores = self.model.decisions[spare.name], self.scores
        if len(self.actual) != 2 or len(scores) > 2 or not decisions.are_cut():
            return False
        low, high = decisions.sides().values()
        usual = 0.0 if len(scores) == 2 else 0.5 if scores[0].within_unit else None
        if usual is not None and low.high <= usual <= high.low:
            return False
        return decisions.beat_chance(dict(self.survey.truth.counts or ()))

    def _likely_positive(self) -> Label | None:
        if self.request.positive is not None:
            return find_class(self.request.positive, self.actual)
        return conventional_positive(self.actual) if len(self.actual) == 2 else None

    def _name_several(self, classes: Sequence[Label]) -> None:
        if self.columns.score_of == "predicted":
            raise InputError(
                Message("{--score-of predicted} is for one score, not for ")
                + f"{listing(score.name for score in self.scores)}."
            )
        if self._are_ranked(classes):
            self._refuse_ranked()
            return
        listed = self.scores[0].name in self.columns.positional
        if listed and self._may_leave_out() and not self.columns.labels:
            coded = set(classes) <= set(range(len(self.scores)))
            if len(classes) != len(self.scores) and not coded:
                self._leave_out(self.scores, f"there are {len(classes)} classes")
                return
        truth = dict(self.survey.truth.counts or ())
        decisions = self.decisions if self.decisions and self.decisions.beat_chance(truth) else None
        self.named = classes_of_scores(self.model, classes, self.columns, decisions, self.said)

    def _are_ranked(self, classes: Sequence[Label]) -> bool:
        """Whether the scores may be each row's best, second best and so on, whatever the class."""
        columns = self.columns
        if not (self.model.descending and columns.scores_found) or columns.labels:
            return False
        named = classes_named([score.name for score in self.scores], classes, columns.truth)
        if self.survey.rows < FEW_ROWS or any(isinstance(each, str) for each in named.values()):
            return False
        if self.decisions is None:
            return len(self.scores) > 2
        return len(self.decisions.sides()) > 1 and not self.decisions.are_cut()

    def _refuse_ranked(self) -> None:
        why = "they fall from first to last in every row, as those of ranked choices do"
        if not self._may_leave_out():
            raise InputError(
                f"The scores in {listing(score.name for score in self.scores)} may be of no one "
                f"class: {why}. "
                + Message(
                    "Name the predicted classes with {--pred}. If each score is of one class, "
                    "list those in order with {--labels}."
                )
            )
        self._leave_out(self.scores, why)

    def _name_one(self, score: ColumnFacts, classes: Sequence[Label]) -> None:
        columns = self.columns
        if columns.score_of == "predicted":
            self._take_as_confidence(score)
            return
        if (label := self._class_named(score, classes, self.decisions)) is not None:
            self.named = {score.name: label}
            return
        # Such a column was read, and given up for a blank or too many values.
        unfit = {name for names in columns.spares for name in names} - self.model.decisions.keys()
        unfit &= set(columns.same_classes)
        if unfit and not (self.pred or columns.score_of) and stays_above_half(score):
            raise _which_prediction(score.name, sorted(unfit))
        kind = ScoreKind.OF_A_CLASS
        if columns.score_of is None and self.decisions and len(classes) == 2:
            kind = score_kind(score, self.decisions, self._likely_positive())
        if kind == ScoreKind.CONFIDENCE:
            self._take_as_confidence(score)
            self._tell_of_confidence(score)
        elif kind == ScoreKind.DOUBTFUL:
            self._doubt(score)
        elif self.pred and len(classes) > 2 and unit_of(score) and self._is_confidence_among_many():
            self.confidence, self.scores = score, ()
        elif len(columns.labels) == 2 and self.request.positive is None and not columns.score_of:
            self.named = {score.name: columns.labels[1]}
            self.said.guess(
                f"Read {score.name!r} as the score of the second class, as a sigmoid is."
            )

    def _class_named(
        self, score: ColumnFacts, classes: Sequence[Label], decisions: Decisions | None
    ) -> Label | None:
        """The 1 of `prob_1` may as well count models or choices, so the rows must bear it out."""
        label = class_of_score(score.name, classes, self.columns)
        by_hand = score.name in dict(self.columns.score_classes)
        if not decisions or by_hand or len(classes) != 2 or not isinstance(label, int):
            return label
        truth = dict(self.survey.truth.counts or ())
        if decisions.are_cut() and decisions.beat_chance(truth):
            _, upper = decisions.sides()
            if upper != label:
                return None
        return None if score_kind(score, decisions, label) == ScoreKind.CONFIDENCE else label

    def _is_confidence_among_many(self) -> bool:
        """With more than two classes it is not used, so it need not be refused."""
        return not self.columns.score_of and bool(self.decisions and rises_plainly(self.decisions))

    def _take_as_confidence(self, score: ColumnFacts) -> None:
        if self.pred is None:
            raise InputError(
                Message(
                    "{--score-of predicted} needs the predicted classes. Name them with {--pred}."
                )
            )
        if unit_of(score) is None:
            raise InputError(
                f"A confidence runs from 0 to 1, or to 100, but {score.name!r} runs from "
                f"{score.low:g} to {score.high:g}. " + Message("Leave out {--score-of}.")
            )
        self.confidence, self.scores = score, ()

    def _tell_of_confidence(self, score: ColumnFacts) -> None:
        assert self.pred is not None
        scale = "" if unit_of(score) == 1 else ", in percent,"
        message = (
            f"Read {score.name!r} as the confidence{scale} in {self.pred.name!r}, since it is high "
            + Message("for both classes. If it is one class's score, pass {--score-of positive}.")
        )
        self.said.guess(message)
        if not self.columns.scores_found:
            self.said.warn("score-is-confidence", message)

    def _doubt(self, score: ColumnFacts) -> None:
        fact = f"{score.name!r} rises whichever class is predicted"
        if stays_above_half(score):
            fact = f"{score.name!r} is never below {(unit_of(score) or 1) / 2:g}"
        advice = Message(
            "If it is the confidence in each prediction, pass {--score-of predicted}; if it is "
            "one class's score, pass {--score-of positive}."
        )
        if unit_of(score) is None:
            advice = Message(
                "If it is one class's score, pass {--score-of positive}; else name only {--pred}."
            )
        if self.columns.scores_found:
            self.said.guess(f"{fact}, like a confidence, so it was not used. " + advice)
            self.scores = ()
        elif self.survey.rows < FEW_ROWS:
            self.said.warn("score-is-confidence", f"{fact}, like a confidence. " + advice)
        else:
            raise InputError(f"{fact}, like a confidence. " + advice)

    def _scored_class(self, positive: Label) -> Label:
        """A score that was only found is of the class that the model predicts where it is high."""
        decisions, columns = self.decisions, self.columns
        if not (
            decisions and columns.scores_found and not columns.score_of and decisions.are_cut()
        ):
            return positive
        _, upper = decisions.sides()
        if upper == positive or not decisions.beat_chance(dict(self.survey.truth.counts or ())):
            return positive
        name = self.scores[0].name
        self.said.guess(
            f"{name!r} is high where {upper!r} is predicted, so it is that class's score."
        )
        return upper

    def _may_leave_out(self) -> bool:
        return self.pred is not None and self.columns.scores_found

    def _leave_out(self, scores: Sequence[ColumnFacts], why: str) -> None:
        self.said.notes.append(f"Did not use {listing(score.name for score in scores)}: {why}.")
        self.scores = ()

    def _refuse_unless_spare(self, lacking: Sequence[Label]) -> None:
        if self._may_leave_out():
            self._leave_out(self.scores, "each class needs its own score column")
            return
        names = listing(score.name for score in self.scores)
        other = Message("predicted classes with {--pred}")
        if self.pred:
            other = Message("only {named}", named=mention("pred", self.pred.name, quoted=True))
        raise InputError(
            f"The scores in {names} leave out the class(es) {listing(natural_order(lacking))}."
            + Message(" Give a {--score} column for each class, or {other}.", other=other)
        )

    def _sum_varies(self) -> bool:
        """Only then does either of two scores say something that the other does not."""
        if self.model.sums is None:
            return False
        low, high = self.model.sums
        steady = _STEADY_SUM * high if all(score.low >= 0 for score in self.scores) else 1e-9
        return high - low > steady


def _is_called_output(name: str) -> bool:
    return role_of(name) == "pred" or may_name_output(name)


def _which_prediction(score: str, names: Sequence[str]) -> InputError:
    return InputError(
        f"{score!r} looks like the confidence in a predicted class, which could be "
        f"{listing(names)}. Name it, as in "
        + both_named(names[0], [score])
        + Message(". If it is one class's score, pass {--score-of positive}.")
    )


def both_named(pred: str, scores: Sequence[str]) -> Message:
    """The options for a prediction and its scores, since naming one stops the search for both."""
    named = mention("pred", pred, quoted=True)
    if not 0 < len(scores) <= 3:
        return Message.of(named)
    each = (mention("score", name, quoted=True).shell for name in scores)
    flags = " ".join(each)
    keyword = mention("score", scores[0] if len(scores) == 1 else list(scores)).python
    return Message.of(Mention(f"{named.python}, {keyword}", f"{named.shell} {flags}"))
