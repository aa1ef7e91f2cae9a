"""Trying other thresholds: the slider, and the cost of each."""

import numpy as np

from assay.base.arrays import Floats
from assay.base.messages import mention
from assay.base.numbers import SHARE, Notation, count, threshold_text
from assay.base.text import label_text
from assay.catalogue.label_metrics import COST, COST_TOTAL, PRECISION, RECALL, SPECIFICITY
from assay.catalogue.metric import Shown
from assay.reports.blocks import CELL_NAMES, Block, Figure, Figures, Slider
from assay.reports.layout.matrix import matrix_of, row_shares
from assay.results.evaluation import Evaluation, is_cross_fitted, notation
from assay.results.records import Sweep
from assay.tasks.binary import DEFAULT_THRESHOLD

_ERRORS = {"fn": "Misses", "fp": "False alarms"}


def slider_blocks(result: Evaluation) -> list[Block]:
    if (sweep := result.sweep) is None or len(sweep.thresholds) < 2:
        return []
    if sweep.costs is None:
        return [_slider(result, sweep)]
    caption = "Lower is better. Where the curve is flat, the exact threshold matters little."
    figure = Figure("cost_curve", result, "What each threshold costs", caption)
    return [_slider(result, sweep), Figures([figure])]


def _slider(result: Evaluation, sweep: Sweep) -> Slider:
    """A threshold that was fitted to these rows looks too good on them. So where the report has an
    honest estimate in place of those counts, the slider gives changes, and no rival figures."""
    threshold, at_start, moved = _standing(result, sweep)
    start, relative = _stop(sweep, threshold), is_cross_fitted(result)
    readings = _readings(result, sweep)
    option = mention("threshold")
    texts = {"threshold": [threshold_text(value) for value in sweep.thresholds]}
    titles = {name: title for name, (title, _, _) in readings.items()}
    matrix, shares = None, {}
    if relative:
        titles = _ERRORS | titles
        for cell in _ERRORS:
            changes = sweep.counts[cell] - sweep.counts[cell][start]
            texts[cell] = [f"+{count(each)}" if each > 0 else count(each) for each in changes]
        for name, (_, values, written) in readings.items():
            texts[name] = list(map(written.difference().number, (values - values[start]).tolist()))
    else:
        texts |= {cell: list(map(count, sweep.counts[cell])) for cell in CELL_NAMES}
        for name, (_, values, written) in readings.items():
            texts[name] = list(map(written.number, values.tolist()))
        counts = np.array([sweep.counts[cell] for cell in CELL_NAMES], np.float64)
        depths = np.round([*row_shares(counts[:2]), *row_shares(counts[2:])], 3).tolist()
        shares = dict(zip(CELL_NAMES, depths, strict=True))
        labels = [label_text(label) for label in result.labels]
        matrix = matrix_of(counts[:, start].reshape(2, 2), labels, named=True)
    return Slider(
        matrix=matrix,
        readings=list(titles.items()),
        texts=texts,
        shares=shares,
        start=start,
        at_start=at_start,
        moved=moved,
        option=f"{option.shell} " if result.origin.command else option.python,
        cheapest=None if sweep.cheapest is None else _stop(sweep, sweep.cheapest),
    )


def _stop(sweep: Sweep, threshold: float) -> int:
    return int(np.abs(sweep.thresholds - threshold).argmin())


def _standing(result: Evaluation, sweep: Sweep) -> tuple[float, str, str]:
    """Where the slider starts, and what it says there and elsewhere."""
    if result.threshold is None:
        middle = sweep.thresholds[len(sweep.thresholds) // 2]
        judged = "the ranking alone" if result.cells is None else "the model's own choice of class"
        trial = f"Only a trial. The rest of this page judges {judged}."
        return DEFAULT_THRESHOLD if result.calibration else middle, trial, trial
    in_use = threshold_text(result.threshold)
    moved = f"Only a trial. The rest of this page is for {in_use}."
    if is_cross_fitted(result):
        moved = f"Only a trial. Below is what changes on these rows, against {in_use}."
    return result.threshold, "This is the threshold in use.", moved


def _readings(result: Evaluation, sweep: Sweep) -> dict[str, tuple[str, Floats, Notation]]:
    offered = dict.fromkeys([RECALL.name, PRECISION.name, SPECIFICITY.name, *sweep.metrics])
    readings = {
        name: (result.catalogue[name].title, sweep.metrics[name], notation(result, name))
        for name in offered
        if Shown.SLIDER in result.catalogue[name].shown
    }
    if result.restated and sweep.costs is not None:
        title = f"{COST.title}, at a base rate of {SHARE.exact(result.restated.prevalence)}"
        readings[COST.name] = (title, sweep.costs, notation(result, COST.name))
        del readings[COST_TOTAL.name]
    return readings
