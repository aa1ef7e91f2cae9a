"""The simulation's rates as Markdown tables."""

import numpy as np

UNBOUNDED = ("log_loss", "mape")


def is_promised(cell, name):
    """Whether the intervals claim to hold here. Elsewhere they are only measured."""
    if cell["classes"]:
        return name not in UNBOUNDED
    rows = cell["size"] * (10 if cell["design"] == "clusters" else 1)
    return rows >= 100 and cell["quality"] != "t(3)" and name not in UNBOUNDED


def is_ample(cell):
    rows = cell["size"] * (10 if cell["design"] == "clusters" else 1)
    return rows * cell["prevalence"] >= 20


def markdown(records):
    def of(kind, name, chosen=bool):
        return [r for r in records if (r["kind"], r["name"]) == (kind, name) and chosen(r)]

    def names(kind):
        return dict.fromkeys(r["name"] for r in records if r["kind"] == kind)

    def promised(record):
        return is_promised(record, record["name"])

    def ample(record):
        return promised(record) and is_ample(record)

    def rest(record):
        return not promised(record)

    held = [
        (
            f"`{name}`",
            _worst(of("covered", name, promised), min),
            _mean(of("covered", name, ample)),
            _mean(of("false pass", name, promised)),
            _worst(of("false pass", name, promised), max),
            _mean(of("true pass", name, ample)),
        )
        for name in names("covered")
        if of("covered", name, promised)
    ]
    measured = [
        (
            f"`{name}`",
            _worst(of("covered", name, rest), min),
            _mean(of("covered", name, rest)),
            _worst(of("false pass", name, rest), max),
        )
        for name in names("covered")
        if of("covered", name, rest)
    ]
    decisions = [
        (
            title.format(name),
            _mean(of(wrong, name)),
            _worst(of(wrong, name), max),
            _mean(of(wrong.replace("false", "true"), name, is_ample)),
        )
        for wrong, title in {
            "false pass, automatic": "`--threshold auto` passes `{}`",
            "false winner": "A winner by `{}`",
            "false segment": "A weak segment",
        }.items()
        for name in names(wrong)
    ]
    gate = ["False passes, mean", "False passes, worst cell"]
    return "\n".join(
        [
            _table(["Metric", "Coverage, worst cell", "Coverage, mean", *gate, "Power"], held),
            _table(["Decision", "Wrongly, mean", "Wrongly, worst cell", "Power"], decisions),
            _table(["Not promised", "Coverage, worst cell", "Coverage, mean", gate[1]], measured),
        ]
    )


def _mean(records):
    return f"{np.mean([record['rate'] for record in records]):.1%}" if records else ""


def _worst(records, pick):
    worst = pick(records, key=lambda record: record["closer"])
    rate = np.clip(worst["closer"], 0.05, 0.95)
    error = np.sqrt(rate * (1 - rate) / worst["trials"])
    return f"{worst['closer']:.1%} ± {100 * error:.1f}"


def _table(header, rows):
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
