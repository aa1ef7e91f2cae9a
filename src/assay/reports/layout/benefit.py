"""The decision curve: net benefit against treating everyone, and treating no one."""

from assay.base.numbers import SHARE
from assay.catalogue.calibration_metrics import NET_BENEFIT
from assay.catalogue.metric import NetBenefit
from assay.reports.blocks import Block, Figure, Figures, Row, Section, Table, Text
from assay.reports.layout.shared import estimate_cell
from assay.results.evaluation import Evaluation, notation
from assay.tasks.benefit import treating_all

_TITLE = "Is it worth acting on?"
_READING = (
    "Acting is worthwhile where the model's line is above both others. At a threshold of 10%, "
    "one case caught is worth nine false alarms."
)


def benefit_section(result: Evaluation) -> Section:
    """Unless net benefit is named there is only the figure, for `plot`."""
    named = {n: m for n in result.metrics if isinstance(m := result.catalogue[n], NetBenefit)}
    figure = Figure("decision", result, "Decision curve", _READING, on_page=bool(named))
    blocks: list[Block] = [Figures([figure])] if result.decision_curve else []
    if not named:
        return Section(_TITLE, blocks, "page")
    estimates, rows = (result.restated or result).metrics, []
    for name, metric in sorted(named.items(), key=lambda each: each[1].argument or 0):
        assert metric.argument is not None
        written, estimate = notation(result, name), estimates[name]
        everyone = written.number(treating_all(result, metric.argument), estimate)
        rows.append(
            Row.of(SHARE.exact(metric.argument), estimate_cell(estimate, written), everyone, "0")
        )
    head = ["Act from", NET_BENEFIT.title, "Treat all", "Treat none"]
    note = "A net benefit of 0.05 is as good as catching 5 cases in 100 rows with no false alarm."
    if result.restated:
        note += f" These are at a base rate of {SHARE.exact(result.restated.prevalence)}."
    return Section(_TITLE, [Table(head, "lrrr", rows), Text(note, quiet=True), *blocks])
