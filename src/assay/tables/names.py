"""What columns are usually called, and how a typed name finds its column."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from unicodedata import normalize

from assay.base.errors import InputError
from assay.base.labels import Label
from assay.base.messages import Message, mention
from assay.base.text import listing
from assay.tables.cells.labels import cell_label, clean, fold

_TRUTH = {"truth", "true", "actual", "actuals", "observed", "obs", "gold", "gt", "groundtruth"}
_WEAK_TRUTH = {"target", "targets", "label", "labels", "class", "y", "outcome"}
_OTHER_TRUTH = {"ytrue", "ytest", "yval", "reference", "expected", "real"}
_PRED = {"pred", "preds", "predict", "predicted", "prediction", "predictions", "forecast"}
_PRED |= {"hat", "yhat", "ypred", "fitted"}
_PROBABILITY = {"prob", "probs", "proba", "probas", "probability", "probabilities"}
_SCORE = _PROBABILITY | {"score", "scores", "logit", "logits", "yscore", "yprob", "yproba"}
_FILLER = _WEAK_TRUTH | {"value", "values", "ground", "test", "model", "of", "is", "category"}
_AROUND_CLASS = _SCORE | _PRED | {"p", "pr", "y", "class", "label", "of", "is"}
# Beside a class's name these too speak of its score, though alone they may mean anything.
_AROUND_CLASS |= {"confidence", "conf", "scored", "for", "posterior"}
_BOUNDARY = r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=[0-9])"
WORD_BREAK = rf"[\W_]+|{_BOUNDARY}"
_FILE_NAME = re.compile(r"\.(csv|tsv|gz|xlsx|parquet|jsonl)$", re.IGNORECASE)
LONGEST_NAME = 200
# A hyphen inside a name only parts its words.
_SIGN = r"[+±<>≤≥%#$€£]|-(?![^\W_])(?!\s+\w)|(?<![^\W_])-(?=\d)"
ID_WORDS = {"id", "ids", "uid", "uuid", "guid"}
ROW_NUMBERS = {"row", "rowindex", "rowidx", "rownumber", "rownum", "rowno"}
_ROW_NAMES = ROW_NUMBERS | {"id", "ids", "rowid", "rowids", "index", "idx", "inst", "instance"}
# These may be an id, or what R, pandas and spreadsheets call the rows' own column.
_VAGUE_ID = re.compile(r"(?i)row ?names?|unnamed: \d+|column 1|key|no\.?|#")
_COUNTS = {"n", "count", "counts", "freq", "frequency", "len"}
_MODEL = {"model", "system", "method", "algorithm", "algo", "learner", "classifier", "estimator"}
_MODEL |= {"config", "candidate", "workflow", "wflow", "checkpoint", "llm", "approach"}
_OF_MODEL = {"name", "id", "key", "version", "variant", "type", "no", "ml"}
_MEASURES = {"age", "years", "months", "days", "hours", "minutes", "seconds", "duration", "tenure"}
_MEASURES |= {"height", "weight", "length", "width", "size", "distance", "mass", "bmi"}
_MEASURES |= {"income", "salary", "price", "amount", "cost", "balance", "revenue", "latency"}
_MEASURES |= {"temperature", "pressure", "count", "tokens", "score"}
_CODES = {"id", "code", "no", "number", "group", "band", "bin", "bracket", "class", "category"}
_COSTS = {"rank", "position", "distance", "dist", "latency", "runtime", "elapsed", "cost", "loss"}
_COSTS |= {"error", "errors", "mse", "rmse", "mae", "nll", "perplexity", "ppl", "wer", "cer"}
_TURNING = {"score", "similarity", "reciprocal", "inverse", "neg", "negative", "minus", "no", "ok"}
_TURNING |= {"free", "saved", "saving", "savings", "reduction", "within", "under", "below", "win"}
_TURNING |= {"correct", "accuracy", "match", "found", "detected", "fixed", "correlation", "met"}


def name_words(name: str) -> list[str]:
    return [word.casefold() for word in re.split(WORD_BREAK, name) if word]


def shared_words(names: Sequence[str]) -> str:
    """'forest' for 'forest_low' and 'forest_high'."""
    if len(set(names)) == 1:
        return names[0]
    first, *others = (re.split(r"[\W_]+", name) for name in names)
    return "_".join(word for word in first if word and all(word in each for each in others))


def usual_role(name: str) -> tuple[str, int] | None:
    """What a column so named usually holds, and how sure that is: 0 is surest."""
    said = set(name_words(name))
    core = said - _FILLER
    if core & _SCORE:
        if core - {"score", "scores"} in ({"actual"}, {"true"}, {"observed"}):
            return "truth", 2
        if core <= _SCORE | _PRED | {"risk", "decision", "anomaly"}:
            return "score", 0
        return ("score", 1) if core & _PROBABILITY else None
    if core & _PRED or (core == {"scored"} and said & _WEAK_TRUTH):
        return "pred", 0 if core <= _PRED else 1
    if (core and core <= _TRUTH | _OTHER_TRUTH) or fold(name) in _OTHER_TRUTH:
        return "truth", 0
    if said and said <= _WEAK_TRUTH:
        return "truth", 1
    return ("truth", 2) if core & (_TRUTH - {"obs", "gold", "gt"}) else None


def role_of(name: str) -> str | None:
    found = usual_role(name)
    return found[0] if found else None


def usual(kind: str, columns: Iterable[str]) -> list[str]:
    """The columns whose names say most surely that they hold the truth, pred or score."""
    ranks = {name: found[1] for name in columns if (found := usual_role(name)) and found[0] == kind}
    best = min(ranks.values(), default=0)
    return [name for name, rank in ranks.items() if rank == best]


def may_name_output(name: str) -> bool:
    """Whether tools write their predictions under this name, though others keep the truth so."""
    words = set(name_words(name))
    return bool(words) and words <= {"label", "labels", "class"}


def is_confidence_name(name: str) -> bool:
    return set(name_words(name)) - _PRED - _SCORE - _FILLER in ({"confidence"}, {"conf"})


def is_model_name(name: str) -> bool:
    """Whether a column so named says which model a row is of."""
    words = set(name_words(name))
    return bool(words & _MODEL) and words <= _MODEL | _OF_MODEL


def is_count_name(name: str) -> bool:
    """Whether a column so named says how many cases its row stands for."""
    return fold(name) in _COUNTS


def is_better_lower(name: str) -> bool:
    """Whether a number so named is a rank, a distance or a cost."""
    words = set(name_words(name))
    return bool(words & _COSTS) and not words & _TURNING


def names_rows(name: str) -> bool:
    """Whether each row should have its own value of a column so named."""
    return fold(name) in _ROW_NAMES


def is_counter(name: str) -> bool:
    return names_rows(name) or fold(name) == "fold" or name_words(name)[-1:] in (["id"], ["ids"])


def is_id_name(name: str) -> bool:
    """Whether the values of a column so named are labels of things, and measure nothing."""
    words = name_words(name)
    return bool({*words[:1], *words[-1:]} & (ID_WORDS | {"sku", "isbn"}))


def may_be_id(name: str) -> bool:
    """Whether a column so named is an id, if no two of its values are the same."""
    return is_id_name(name) or names_rows(name) or _VAGUE_ID.fullmatch(name) is not None


def without_role_words(name: str) -> str:
    """'price' for 'predicted_price' or 'actual_price'."""
    return "".join(word for word in name_words(name) if word not in _PRED | _TRUTH)


def matches(name: str, columns: Sequence[str]) -> list[str]:
    """The columns so named: exactly, else in any letter case, else with any punctuation."""
    if name in columns:
        return [name]
    for simplify in (clean, lambda text: clean(text).casefold(), fold):
        wanted = simplify(name)
        found = [column for column in columns if wanted and simplify(column) == wanted]
        if found := [column for column in found if _says_the_same(name, column)]:
            return found
    return []


def _says_the_same(typed: str, column: str) -> bool:
    """Some punctuation has a meaning: 'ER-' is not 'ER+', and 'dose 1.5' is not 'dose 15'."""
    texts = [normalize("NFKC", clean(text)).replace("−", "-") for text in (typed, column)]
    signs, digits = ([re.findall(part, text) for text in texts] for part in (_SIGN, r"\d+"))
    return digits[0] == digits[1] and signs[0] in ([], signs[1])


def look_alikes(chosen: Sequence[str], columns: Iterable[str]) -> tuple[str, ...]:
    """The other columns that differ from a chosen one only in letter case or punctuation."""
    folded = set(map(fold, chosen))
    return tuple(c for c in columns if folded and c not in chosen and fold(c) in folded)


def is_measurement(name: str) -> bool:
    """Whether whole numbers under this name are amounts, and not the codes of groups."""
    words = set(name_words(name))
    return bool(words & _MEASURES) and not words & _CODES


def header_names(cells: Sequence[object]) -> list[str]:
    """Clean, distinct names. One that is absent or repeated takes its column's number."""
    names = [" ".join(clean(str(cell)).split()) for cell in cells]
    count = Counter(names)
    return [
        f"column {place}" if not name else name if count[name] == 1 else f"{name} (column {place})"
        for place, name in enumerate(names, 1)
    ]


def find_column(name: str, columns: Sequence[str], where: str, option: str = "") -> str:
    """`option` is the keyword that the name was given for, or a phrase such as "the row"."""
    found = matches(name, columns)
    if len(found) == 1:
        return found[0]
    purpose = Message.of(mention(option)) if option.isidentifier() else option
    if found:
        choices = f" {name!r} could mean {listing(found)} in {where}."
        raise InputError(purpose + choices + " Spell it as the header does.")
    asked = " (for " + purpose + ")" if option else ""
    hint = ""
    if option == "truth" and _FILE_NAME.search(name):
        hint = Message(" For a file, use {--truth-file}.")
    elif option and "," in name and all(matches(part, columns) for part in name.split(",")):
        hint = " Give one column to each " + purpose + "."
    offered = f" in {where}. Its columns are {listing(columns, 30)}."
    raise InputError(Message.of(f"There is no column {name!r}", asked, offered, hint))


def class_spellings(name: str) -> Iterator[str]:
    """What may name a class in a score column's name: 'cat' in 'P(cat)' or 'cat_prob'."""
    yield name
    if len(name) > LONGEST_NAME:
        return
    cuts = [match.span() for match in re.finditer(rf"[\W_]|{_BOUNDARY}", name)]
    for start, end in cuts:
        if (before := name_words(name[:start])) and set(before) <= _AROUND_CLASS:
            yield name[end:-1] if name[start:end] + name[-1] in ("()", "[]") else name[end:]
    for start, end in reversed(cuts):
        if (after := name_words(name[end:])) and set(after) <= _AROUND_CLASS:
            yield name[:start]


def _spellings_beside(name: str, truth: str) -> Iterator[str]:
    """Where the truth is named too, or words stand on both sides: '0' in 'P (Churn=0)'."""
    if len(name) > LONGEST_NAME or not (_AROUND_CLASS - _WEAK_TRUTH) & set(name_words(name)):
        return
    allowed = _AROUND_CLASS | set(name_words(truth))
    cuts = [(0, 0), *(m.span() for m in re.finditer(rf"[\W_]|{_BOUNDARY}", name)), (len(name),) * 2]
    starts = [end for start, end in cuts if set(name_words(name[:start])) <= allowed]
    stops = [start for start, end in reversed(cuts) if set(name_words(name[end:])) <= allowed]
    yield from (name[start:stop] for start in starts for stop in stops if start < stop)


def class_at_end(name: str, labels: Sequence[Label]) -> Label | None:
    """The class in a name such as 'forest_prob_no', whatever comes first."""
    if len(name) > LONGEST_NAME:
        return None
    for cut in re.finditer(rf"[\W_]|{_BOUNDARY}", name):
        tail = name[cut.end() :]
        if set(name_words(tail)[:1]) & {*_PROBABILITY, "p"}:
            return classes_named([tail], labels).get(tail)
    return None


def class_families(columns: Sequence[str], labels: Sequence[Label]) -> list[dict[str, Label]]:
    """Sets of columns whose names differ only by the class, such as 'Tree (no)', 'Tree (yes)'."""
    spelled = {str(label).lower(): label for label in labels}
    longest, found = max(spelled, key=len, default=""), []
    short = [name for name in columns if len(name) <= LONGEST_NAME]
    for name in short if longest else ():
        for match in re.finditer(re.escape(longest), name, re.IGNORECASE):
            before, after = map(re.escape, (name[: match.start()], name[match.end() :]))
            middles = {c: m[1] for c in short if (m := re.fullmatch(f"{before}(.+){after}", c))}
            read = {c: spelled.get(text.lower(), cell_label(text)) for c, text in middles.items()}
            family = {column: label for column, label in read.items() if label is not None}
            if len(set(family.values())) == len(family) > 1 and {*labels} <= {*family.values()}:
                found.append(family)
    return found


def classes_named(
    columns: Iterable[str], labels: Iterable[Label], truth: str = ""
) -> dict[str, Label]:
    """The class that each column's name points to, for those that point to one."""
    exact = {label: label for label in labels}
    alike: dict[str, list[Label]] = {}
    for label in exact:
        if isinstance(label, str) and fold(label):
            alike.setdefault(fold(label), []).append(label)
    named: dict[str, Label] = {}
    for name in columns:
        for spellings in map(list, (class_spellings(name), _spellings_beside(name, truth))):
            read = (cell_label(text) for text in spellings)
            found = [exact[label] for label in read if label is not None and label in exact]
            found += [same[0] for text in spellings if len(same := alike.get(fold(text), [])) == 1]
            if found:
                named[name] = found[0]
                break
    return named
