"""The commands for before and after a sign-off. Each loads the library only when it runs."""

from typing import Annotated

import assay
from assay.cli.flags import Given, OwnFlags, argument, examples
from assay.cli.listing import check_listing, write_rows
from assay.cli.output import finish

_PILOT = argument("[FILE]", "A pilot's predictions, in place of --expect.")
_RULE = argument("RULE", "A file from --save-rule.")
_SCORES = argument("FILE", "The rows with their scores; any number of them.")
_LOG = argument("FILE", "Predictions: a file, a folder or a quoted glob. Or saved summaries.")


@examples(
    "assay plan --require 'recall>=0.9' --expect recall=0.95 --prevalence 5%",
    "assay plan --require 'mae<=50' --expect mae=45 --cluster-size 20 --icc 0.1",
    "assay plan --require 'difference>0' --expect accuracy=0.9,difference=0.02",
    "assay plan pilot.csv --require 'roc_auc>=0.85' --cluster patient",
)
def plan(given: Given, own: OwnFlags, data: Annotated[str | None, _PILOT] = None) -> None:
    """Say how many rows to label, for a model as good as expected to pass."""
    finish(assay.plan(data, **given), own)


@examples(
    "assay report val.csv --calibrate auto --threshold auto \\",
    "    --require 'recall>=0.9' --save-rule rule.json",
    "assay apply rule.json new.csv -o decisions.csv",
)
def apply(
    given: Given, own: OwnFlags, rule: Annotated[str, _RULE], data: Annotated[str, _SCORES]
) -> None:
    """Add each row's probability and decision, by the rule that was judged."""
    check_listing(own)
    write_rows(assay.Rule.load(rule)._batches(data, given), own)


@examples(
    "assay monitor logs/ --time ts --every week --metric recall --reference launch.csv",
    "assay monitor 'weeks/*.summary' --reference launch.summary --tolerance 2%",
)
def monitor(given: Given, own: OwnFlags, data: Annotated[list[str], _LOG]) -> None:
    """Say whether the model has got worse than its reference, and since when.

    Exit status: 1 on an alarm, 3 if its outputs have shifted where labels are pending.
    """
    finish(assay.monitor(data if len(data) > 1 else data[0], **given), own)


COMMANDS = (plan, apply, monitor)
