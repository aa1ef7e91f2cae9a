"""The simulation's rates as Markdown tables."""

from collections import defaultdict

import numpy as np

from benchmarks.simulation.product import ASSAY
from benchmarks.simulation.running import WRONG, best_standard, excess, power_gap

UNBOUNDED = ("log_loss", "mape")
_DECISIONS = {
    "false pass, automatic": "`--threshold auto` passes `{}`",
    "false winner": "A winner by `{}`",
    "false segment": "A weak segment",
}


def is_promised(cell, name):
    """Whether the intervals claim to hold here. Elsewhere they are only measured."""
    tame = cell.classes or (cell.rows >= 100 and cell.quality != "t(3)")
    return bool(tame) and name not in UNBOUNDED


def markdown(worlds, studies, rates):
    return "\n".join([_named(worlds, rates), *(_grid(studies, rates) if studies else ())])


def in_full(rates):
    """Every rate of one world, with its number of trials."""
    kinds, names = (list(dict.fromkeys(part)) for part in zip(*rates, strict=True))
    lines = [
        f"  {name}: "
        + ", ".join(
            f"{kind} {_percent(kind, rate)} of {rate.trials}"
            for kind in kinds
            if (rate := rates.get((kind, name)))
        )
        for name in sorted(names, key=lambda name: name != ASSAY)
    ]
    if ASSAY in names and (gap := power_gap(rates)) is not None:
        lines.append(f"  Gap to {best_standard(rates)[0]}: {100 * gap:+.0f}")
    return "\n".join(lines)


def _percent(kind, rate):
    """In bold where it is more than two standard errors beyond its limit."""
    if rate is None:
        return ""
    text = f"{100 * rate.share:.{1 if np.isfinite(excess(kind, rate)) else 0}f}"
    return f"**{text}**" if excess(kind, rate) > 2 else text


def _named_row(world, rates):
    def of(method, *kinds):
        found = [(kind, rates[kind, method]) for kind in kinds if (kind, method) in rates]
        return _percent(*max(found, key=lambda each: each[1].share)) if found else ""

    (best, sound), gap = best_standard(rates), power_gap(rates)
    misses = of(ASSAY, "warned of a miss")
    return (
        world.name + ("" if world.promised else " (not promised)"),
        of(ASSAY, "covered"),
        of(ASSAY, "false pass", "false winner", "false alarm"),
        of(ASSAY, "false fail", "best ruled out"),
        of(ASSAY, "warned") + (f" ({misses})" if misses else ""),
        of(ASSAY, "power"),
        "" if best is None else best if sound else f"*{best}*",
        of(best, "covered"),
        of(best, *WRONG),
        of(best, "power"),
        "" if gap is None else f"{round(100 * gap):+}",
    )


def _named(worlds, rates):
    own = ["Coverage", "False yes", "False no", "Warns", "Power"]
    header = ["World", *own, "Standard method", "Coverage", "False", "Power", "Gap"]
    return _table(header, [_named_row(world, rates[world.name]) for world in worlds], left=(0, 6))


def _grid(studies, rates):
    held, rest, ample = (defaultdict(list) for _ in range(3))
    for study in studies:
        for (kind, name), rate in rates[study.name].items():
            promised = kind in _DECISIONS or is_promised(study.cell, name)
            (held if promised else rest)[kind, name].append(rate)
            if study.cell.rows * study.cell.prevalence >= 20 and (promised or "winner" in kind):
                ample[kind, name].append(rate)

    def worst(among, kind, name):
        pick = min if kind == "covered" else max
        return _percent(kind, pick(among[kind, name], key=lambda r: r.share, default=None))

    def mean(kind, name):
        found = ample[kind, name]
        return f"{100 * np.mean([rate.share for rate in found]):.0f}" if found else ""

    def errors(among, name):
        return [worst(among, kind, name) for kind in ("covered", "false pass", "false fail")]

    def names(among, kind):
        return [name for each, name in list(among) if each == kind]

    metrics = [
        (
            f"`{name}`",
            *errors(held, name),
            mean("true pass", name),
            worst(held, "standard false pass", name),
            mean("standard true pass", name),
        )
        for name in names(held, "covered")
    ]
    decisions = [
        (title.format(name), worst(held, wrong, name), mean(wrong.replace("false", "true"), name))
        for wrong, title in _DECISIONS.items()
        for name in names(held, wrong)
    ]
    measured = [(f"`{name}`", *errors(rest, name)) for name in names(rest, "covered")]
    wrongs = ["Coverage", "False passes", "False fails"]
    return [
        _table(["Metric", *wrongs, "Power", "Standard: false passes", "Standard: power"], metrics),
        _table(["Decision", "Wrongly", "Power"], decisions),
        _table(["Not promised", *wrongs], measured),
    ]


def _table(header, rows, left=(0,)):
    rule = ["---" if place in left else "---:" for place in range(len(header))]
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, rule, *rows])
