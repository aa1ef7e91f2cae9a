"""Every metric, by name."""

import difflib
import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from assay.base.arrays import Floats
from assay.base.errors import InputError
from assay.catalogue import (
    bounds_metrics,
    calibration_metrics,
    error_metrics,
    label_metrics,
    ranking_metrics,
    score_metrics,
    set_metrics,
    value_metrics,
)
from assay.catalogue.gaps import GAP_NAME, gap_named
from assay.catalogue.metric import Metric

# A metric is in the catalogue once one of these modules declares it, and is listed in that order.
BY_TOPIC = {
    module.TOPIC: [each for each in vars(module).values() if isinstance(each, Metric)]
    for module in (
        label_metrics,
        score_metrics,
        calibration_metrics,
        set_metrics,
        error_metrics,
        bounds_metrics,
        value_metrics,
        ranking_metrics,
    )
}
METRICS = {metric.name: metric for metrics in BY_TOPIC.values() for metric in metrics}


def find_metric(name: str) -> Metric:
    """By any spelling of its name, its title or an alias, with any parameter, or its gap."""
    if gap := GAP_NAME.fullmatch(name.strip()):
        return gap_named(find_metric(gap["of"]), (gap["scope"] or "").split("]["))
    stem, at, given = name.partition("@")
    metric = METRICS.get(name) or _declared(name, stem, bool(at))
    if not (at or metric.needs_argument):
        return metric
    if (parameter := metric.parameter) is None:
        raise InputError(f"{metric.name} takes nothing after an @. Write {name!r} without it.")
    try:
        argument = float(given.strip().removesuffix("%")) / (100 if "%" in given else 1)
    except ValueError:
        argument = 0
    if not parameter.allows(argument):
        raise InputError(
            f"{name.strip()!r} needs {parameter.wanted} after the @, as in "
            f"{metric.at(parameter.example).name}. It is {parameter.means}."
        )
    return metric.at(argument)


def _declared(name: str, stem: str, has_argument: bool) -> Metric:
    """`recall` and `recall@K` may both be declared, and the @ tells which is meant."""
    suited_last = sorted(
        METRICS.values(),
        key=lambda each: each.parameter is not None if has_argument else not each.needs_argument,
    )
    spelled = {
        _key(spelling.partition("@")[0]): metric
        for metric in suited_last
        for spelling in (metric.name, metric.title, *metric.aliases)
    }
    if _key(stem) in spelled:
        return spelled[_key(stem)]
    close = difflib.get_close_matches(_key(stem), spelled, n=1)
    hint = f"Did you mean {spelled[close[0]].name}? " if close else ""
    raise InputError(f"There is no metric {name!r}. {hint}`assay describe` lists them all.")


def row_sums(reads: str, rows: object, named: Iterable[str] = ()) -> dict[str, Floats]:
    """What each row adds to the sums that the metrics need in one part of a summary.

    A metric that needs an argument has its sums only for those that are `named`.
    """
    declared = {
        name: per_row
        for metric in (*METRICS.values(), *map(find_metric, named))
        if metric.reads == reads and not metric.needs_argument
        for name, per_row in metric.row_sums.items()
    }
    with np.errstate(all="ignore"):
        return {name: per_row(rows) for name, per_row in declared.items()}


@lru_cache(1024)
def _key(name: str) -> str:
    return re.sub(r"[\s_()-]+", "", name.casefold())
