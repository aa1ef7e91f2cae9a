"""`assay knn`. Each command loads the library only when it runs."""

from typing import Annotated

import assay
from assay.cli.flags import Given, OwnFlags, argument, examples
from assay.cli.listing import check_folder, check_listing, write_rows
from assay.cli.notices import notify, warnings_as_notes
from assay.cli.output import finish

Model = Annotated[str, argument("MODEL", "A model saved by `assay knn fit --save`.")]


@examples(
    "assay knn fit penguins.csv --target species",
    "assay knn fit train.csv --target species --test test.csv --save model.knn",
    "assay knn fit products.csv --id sku --distance cosine --save products.knn",
)
def fit(
    given: Given, own: OwnFlags, data: Annotated[str, argument("FILE", "The training rows.")]
) -> None:
    """Fit and tune a model, and say how good it is on rows it has not seen."""
    from assay.knn.evaluation import check_judging

    judging = _for("report", given)
    check_judging({name: value for name, value in judging.items() if name != "test"})
    check_folder(own.save)
    model = assay.KNN(**_for("KNN", given)).fit(data, **_for("fit", given))
    result = model.report(**judging)
    if own.save is not None:
        model.save(own.save)
        notify(f"Saved {own.save}")
    finish(result, own)


@examples("assay knn predict model.knn new.csv -o predictions.csv")
def predict(
    given: Given,
    own: OwnFlags,
    model: Model,
    data: Annotated[str, argument("FILE", "The rows to predict; any number of them.")],
) -> None:
    """Write each row's prediction and probabilities, in a file that `assay report` reads."""
    check_listing(own)
    write_rows(_load(model, given).predict_batches(data, **_for("predict", given)), own)


@examples(
    "assay knn explain model.knn --set height=170 --set weight=65",
    "assay knn explain digits.knn test.csv --row 3 --image 8x8 -o why.html",
)
def explain(
    given: Given,
    own: OwnFlags,
    model: Model,
    data: Annotated[str | None, argument("[FILE]", "A table that holds the row.")] = None,
) -> None:
    """Work through one prediction: k, the distances, the neighbours and the vote."""
    finish(_load(model, given).explain(data, **_for("explain", given)), own)


@examples(
    "assay knn neighbors model.knn new.csv --id sku -k 5",
    "assay knn neighbors model.knn --radius 0.5",
    "assay knn neighbors model.knn new.csv --where category=shoes --where 'price<50'",
)
def neighbors(
    given: Given,
    own: OwnFlags,
    model: Model,
    data: Annotated[
        str | None, argument("[FILE]", "The rows to look up. Default: each training row.")
    ] = None,
) -> None:
    """List the training rows nearest to each row, as for recommendations."""
    check_listing(own)
    write_rows(_load(model, given).neighbor_batches(data, **_for("neighbors", given)), own)


@examples("assay knn impute model.knn gappy.csv -o filled.csv")
def impute(
    given: Given,
    own: OwnFlags,
    model: Model,
    data: Annotated[str, argument("FILE", "The rows with blanks; any number of them.")],
) -> None:
    """Write the table with each blank filled from the nearest training rows that have a value."""
    check_listing(own)
    write_rows(_load(model, given).impute_batches(data, **_for("impute", given)), own)


@examples("assay knn audit model.knn --test test.csv -o audit.html")
def audit(given: Given, own: OwnFlags, model: Model) -> None:
    """Find doubtful labels, duplicates, leaked test rows and outliers."""
    finish(_load(model, given).audit(**_for("audit", given)), own)


@examples("assay knn add model.knn more.csv", "assay knn add model.knn changed.csv --replace")
def add(
    given: Given,
    own: OwnFlags,
    model: Model,
    data: Annotated[str, argument("FILE", "More training rows.")],
) -> None:
    """Add training rows to a saved model, without tuning it again."""
    check_folder(own.save)
    grown, path = _load(model, given), own.save or model
    before, replacing = len(grown), given.get("replace")
    with warnings_as_notes():
        grown.add(data, **_for("add", given))
    grown.save(path)
    more = "more than before" if replacing else "of them new"
    notify(f"Saved {path}: {len(grown):,} rows, {len(grown) - before:,} {more}.")


@examples("assay knn remove model.knn A17 B42", "assay knn remove model.knn withdrawn.csv")
def remove(
    given: Given,
    own: OwnFlags,
    model: Model,
    ids: Annotated[list[str], argument("ID...", "Their ids, or one file with the id column.")],
) -> None:
    """Take training rows out of a saved model, by id."""
    check_folder(own.save)
    shrunk, path = _load(model, given), own.save or model
    before = len(shrunk)
    shrunk.remove(ids[0] if len(ids) == 1 else ids, **_for("remove", given)).save(path)
    notify(f"Saved {path}: {len(shrunk):,} rows, after removing {before - len(shrunk):,}.")


COMMANDS = (fit, predict, explain, neighbors, impute, audit, add, remove)


def _for(call: str, given: Given) -> Given:
    from assay.options.knn import keywords_of

    return {name: given[name] for name in keywords_of(call) if name in given}


def _load(path: str, given: Given) -> "assay.KNN":
    return assay.KNN.load(path, **_for("load", given))
