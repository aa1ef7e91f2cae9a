"""The many ways to pass a column, brought down to names, with any arrays set aside by name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.cells.labels import parse_label
from assay.tables.formats.frames import frame_columns, frame_library, to_array
from assay.tables.names import header_names, matches, shared_words
from assay.tables.request import Further, ModelColumns, Request


class Named(NamedTuple):
    """The columns that were given for a set of labels. One may be a pattern."""

    columns: tuple[str, ...]
    # Their labels, where those were given too.
    labels: tuple[Label, ...] = ()
    # Whether only their order says which label each is of.
    by_place: bool = False


class NamedModel(NamedTuple):
    name: str
    # By option.
    outputs: dict[str, Named]


@dataclass
class Arguments:
    """A request in which every column is a name: as typed, or made up for an array."""

    offered: Sequence[str]
    arrays: dict[str, Any] = field(default_factory=dict)
    single: dict[str, str] = field(default_factory=dict)
    by: list[str] = field(default_factory=list)
    models: list[ModelColumns] = field(default_factory=list)
    classes: dict[str, Label] = field(default_factory=dict)
    positional: list[str] = field(default_factory=list)
    labels: tuple[Label, ...] = ()
    # The further columns that were named, each model's as if they were all that it had.
    further: list[ModelColumns] = field(default_factory=list)
    # In place of the truth and the models, where each row has a set of labels.
    truths: Named | None = None
    sets: list[NamedModel] = field(default_factory=list)

    @classmethod
    def of(cls, request: Request, offered: Sequence[str]) -> Arguments:
        """`offered` are the columns of the data, if there is any."""
        self, output = cls(offered), request.roles.output
        for unread in (
            () if request.roles.truth else ("truth", "truth_file", "pred", "score", "logits")
        ):
            if unread != output and not _is_unset(getattr(request, unread), offered):
                both = Message.of(mention(unread), " does not go with ", mention(output))
                raise InputError(both + ". Leave one of them out.")
        for role in ("truth", "weight", "cluster", "id", "model", "query", "item"):
            if role == "truth" and request.roles.sets:
                self.truths = self._named_set(request.truth, role)
            elif (value := getattr(request, role)) is not None:
                self.single[role] = self._column(value, role)
        self.by = [self._column(value, name) for name, value in self._several(request.by, "group")]
        own = ((getattr(request, role), role) for role in ("fold", "time"))
        self.by += [self._column(value, role) for value, role in own if value is not None]
        self.labels = _class_names(request.labels)
        self._add_further(request)
        if request.roles.sets:
            self._add_sets(request)
            return self
        if request.several_models and request.model is None:
            self._add_models(request)
            return self
        given = getattr(request, output)
        if self._are_names(given) and given:
            given, *more = given
            if more:
                flag = mention(output)
                if request.several_models:
                    raise InputError(Message("With {--model}, give only one {flag}.", flag=flag))
                advice = Message("For several {flag}, use {assay compare}.", flag=flag)
                raise InputError("A report is of one model. " + advice)
        pred = None if _is_unset(given, offered) else self._column(given, output)
        logits = self._scores(request.logits, "logits")
        scores = logits or self._scores(request.score, "score")
        if pred is not None or scores:
            self.models.append(
                ModelColumns(pred or _model_name(scores), pred, scores, logits=bool(logits))
            )
        return self

    def _add_models(self, request: Request) -> None:
        for name, value in self._several(getattr(request, request.roles.output), "model"):
            self.models.append(ModelColumns(name, self._column(value, name)))
        scored = [(*each, False) for each in self._several(request.score, "model")]
        scored += [(*each, True) for each in self._several(request.logits, "model")]
        for name, value, logits in scored:
            scores = self._scores(value, name)
            name = scores[0] if name == _text(value) else name
            same = [at for at, model in enumerate(self.models) if model.name == name]
            if same and not self.models[same[0]].scores:
                self.models[same[0]] = self.models[same[0]]._replace(scores=scores, logits=logits)
            else:
                self.models.append(ModelColumns(name, None, scores, logits=logits))

    def _add_sets(self, request: Request) -> None:
        models: dict[str, dict[str, Named]] = {}
        for option in ("pred", "score", "logits"):
            value = getattr(request, option)
            given = [("", value)]
            if request.several_models and request.model is None:
                # The rows of one model are a list of lists too, so several come by name.
                is_one = isinstance(value, list | tuple) and not self._are_names(value)
                is_one = is_one and not all(hasattr(each, "shape") for each in value)
                given = [("model", value)] if is_one else self._several(value, "model")
            for name, each in given:
                if named := self._named_set(each, f"{name} {option}".strip()):
                    models.setdefault(name, {})[option] = named
        self.sets = [NamedModel(*each) for each in models.items()]

    def _named_set(self, value: Any, stem: str) -> Named | None:
        if _is_unset(value, self.offered):
            return None
        if isinstance(value, str | int) or self._are_names(value):
            texts = value if self._are_names(value) else [str(value)]
            names = tuple(map(self._typed_score, texts))
            mapped = all(name in self.classes for name in names)
            return Named(names, tuple(self.classes[name] for name in names) if mapped else ())
        # A list of mappings is one column, though `frame_columns` would take it for a table.
        columns = None if isinstance(value, list | tuple) else frame_columns(value)
        if columns is None or len(columns) == 1:
            return Named((self._column(columns[0][1] if columns else value, stem),))
        keys = [key for key, _ in columns]
        names = tuple(self._column(column, str(key)) for key, column in columns)
        if keys == list(range(len(keys))) and not isinstance(value, Mapping):
            return Named(names, by_place=True)
        return Named(names, tuple(map(parse_label, keys)))

    def _add_further(self, request: Request) -> None:
        declared = request.roles.further
        given = [self._several(getattr(request, each.option), each.option) for each in declared]
        if not any(given):
            return
        options = Message.of(*[x for each in declared for x in (" and ", mention(each.option))][1:])
        if len({len(columns) for columns in given}) > 1:
            raise InputError(
                Message("Give {options} together, once for each model.", options=options)
            )
        if len(given[0]) > 1 and not (request.several_models and request.model is None):
            advice = Message(" For several models, use {assay compare}.")
            raise InputError(Message("Give {options} one column each.", options=options) + advice)
        if all(dict(columns).keys() == dict(given[0]).keys() for columns in given):
            given = [[(name, dict(columns)[name]) for name, _ in given[0]] for columns in given]
        for place, columns in enumerate(zip(*given, strict=True), 1):
            names = [name for name, _ in columns]
            model = shared_words(names) or (names[0] if _text(columns[0][1]) else f"model {place}")
            further: list[Further] = []
            for each, (name, value) in zip(declared, columns, strict=True):
                called = f"{name} {each.option}" if len(set(names)) == 1 else name
                further.append(each._replace(column=self._column(value, called)))
            self.further.append(ModelColumns(model, None, further=tuple(further)))

    def _column(self, value: Any, name: str) -> str:
        if isinstance(value, str | int):
            if not self.offered:
                raise InputError(f"{value!r} names a column, but no data was given to find it in.")
            return str(value)
        name = header_names([name])[0]
        while name in self.arrays or name in self.offered:
            name += "'"
        self.arrays[name] = value
        return name

    def _are_names(self, value: Any) -> bool:
        """A list of text is of names if it could be: a column of values repeats itself."""
        if not (self.offered and isinstance(value, list | tuple)):
            return False
        if not all(isinstance(each, str) for each in value):
            return False
        return all(matches(each, self.offered) for each in value) or len(set(value)) == len(value)

    def _several(self, value: Any, stem: str) -> list[tuple[str, Any]]:
        """One or more columns, each with a name to know it by."""
        if _is_unset(value, self.offered):
            return []
        if (columns := frame_columns(value)) is not None:
            return [(str(name), column) for name, column in columns]
        listed = isinstance(value, list | tuple) and not all(map(_is_scalar, value))
        entries = list(value) if listed or self._are_names(value) else [value]
        numbered = [f"{stem} {at}" for at in range(1, len(entries) + 1)] if listed else [stem]
        names = [_text(each) or _own_name(each) for each in entries]
        if not all(names) or (listed and len(set(names)) < len(names)):
            names = [_text(e) or n for e, n in zip(entries, numbered, strict=True)]
        return list(zip(names, entries, strict=True))

    def _scores(self, value: Any, stem: str) -> tuple[str, ...]:
        if _is_unset(value, self.offered):
            return ()
        if isinstance(value, str | int) or self._are_names(value):
            return tuple(map(self._typed_score, value if self._are_names(value) else [str(value)]))
        if isinstance(value, Mapping):
            names = [self._column(column, f"{stem} {label}") for label, column in value.items()]
            self.classes.update(zip(names, map(parse_label, value), strict=True))
            return tuple(names)
        if (columns := frame_columns(value)) is not None:
            names = [self._column(column, str(name)) for name, column in columns]
            # A frame made from an array numbers its columns, whatever the classes are.
            if [name for name, _ in columns] == list(range(len(columns))):
                self.positional += names
            return tuple(names)
        nested = isinstance(value, list | tuple) and len(value) and not _is_scalar(value[0])
        if nested or len(getattr(value, "shape", ())) == 2:
            array = to_array(stem, value)
            if array.ndim == 2 and array.shape[1] > 1:
                names = [self._column(c, f"{stem}[:, {at}]") for at, c in enumerate(array.T)]
                self.positional += names
                return tuple(names)
        return (self._column(value, _own_name(value) or stem),)

    def _typed_score(self, text: str) -> str:
        """A column's name, or CLASS=COLUMN, where either may itself hold an equals sign."""
        cuts = [at for at, character in enumerate(text) if character == "="]
        if not cuts or text in self.offered:
            return self._column(text, text)
        cut = next((at for at in cuts if text[at + 1 :] in self.offered), cuts[-1])
        name, label = self._column(text[cut + 1 :], text), parse_label(text[:cut])
        if self.classes.setdefault(name, label) != label:
            raise InputError(Message("{--score} gives the column {name!r} two classes.", name=name))
        return name


def _class_names(given: str | Sequence[Any] | None) -> tuple[Label, ...]:
    """A lone text is of several names, with commas between them."""
    if given is None:
        return ()
    names = [given] if isinstance(given, str) else list(given)
    if len(names) == 1 and isinstance(names[0], str):
        names = names[0].split(",")
    labels = tuple(map(parse_label, names))
    if not 1 < len(set(labels)) == len(labels):
        raise InputError(
            Message("{--labels} takes two or more classes, each once, not ") + f"{listing(labels)}."
        )
    return labels


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def _own_name(value: Any) -> str:
    name = getattr(value, "name", None) if frame_library(value) else None
    return name if isinstance(name, str) else ""


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def _is_unset(value: Any, offered: Sequence[str]) -> bool:
    return value is None or (bool(offered) and isinstance(value, list | tuple) and not value)


def _model_name(scores: Sequence[str]) -> str:
    return scores[0] if len(scores) == 1 else "scores"
