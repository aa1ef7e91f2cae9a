"""From the log of results to the tables of docs/benchmarks.md."""

import pandas as pd

from benchmarks.knn_quality.tables import DESIGN, HELD_BACK, SPLITS

TITLES = {
    "assay": "Assay",
    "catboost": "CatBoost",
    "lightgbm": "LightGBM",
    "forest": "Random forest",
    "scikit-learn": "Tuned k-NN",
    "other": "Assay 0.1",
}
# Each metric's title, its sign where higher is better, and how far behind CatBoost it may be.
METRICS = {"auc": ("ROC AUC", 1, 0.005), "log_loss": ("Log loss", -1, 0.015), "r2": ("R2", 1, 0.02)}
COVERAGE, MOST_LOSS = (0.88, 0.93), 0.01


def summary(lines):
    """The text, and whether every target is met."""
    log = pd.DataFrame(lines)
    means = log.groupby(["table", "model"]).mean(numeric_only=True)
    models = [name for name in TITLES if name in set(log.model)]
    held_back, design = (means.loc[[each.name for each in half]] for half in (HELD_BACK, DESIGN))
    targets = list(_targets(held_back, means))
    rows = [(name, figure, "met" if met else "**missed**") for name, figure, met in targets]
    parts = (
        _table(["Mean", *map(TITLES.get, models)], _means(held_back, design, models)),
        _table(["Target", "Measured", ""], rows),
        _by_table(held_back, models),
    )
    return "\n\n".join(parts), all(met for *_, met in targets)


def _means(held_back, design, models):
    for name, half in (("Held back", held_back), ("Design", design)):
        by_model = half.groupby("model")
        for metric, (title, *_) in METRICS.items():
            count = half[metric].xs("assay", level="model").count()
            values = by_model[metric].mean()[models]
            yield f"{name}: {title}, {count} tables", *(f"{value:.3f}" for value in values)
        seconds = by_model.cpu.mean()[models]
        yield f"{name}: CPU seconds a fit", *(f"{value:.1f}" for value in seconds)


def _targets(held_back, every):
    ours, theirs = (held_back.xs(name, level="model") for name in ("assay", "catboost"))
    for metric, (title, sign, most) in METRICS.items():
        lead = sign * (ours[metric] - theirs[metric]).mean()
        figure = f"{abs(lead):.3f} {'ahead' if lead > 0 else 'behind'}"
        yield f"{title} within {most} of CatBoost's, held back", figure, lead >= -most
    ours = every.xs("assay", level="model")
    if "other" in every.index.get_level_values("model"):
        before = every.xs("other", level="model")
        gains = pd.concat({m: sign * (ours[m] - before[m]) for m, (_, sign, _) in METRICS.items()})
        (metric, table), least = gains.idxmin(), gains.min()
        figure = f"the least gain is {least:+.3f}, in {METRICS[metric][0]} on {_short(table)}"
        yield f"No table worse than in 0.1 by {MOST_LOSS}", figure, least >= -MOST_LOSS
    seconds, limit = (every.cpu.xs(m, level="model").sum() * len(SPLITS) for m in list(TITLES)[:2])
    yield (
        "All fits no slower than CatBoost's",
        f"{seconds:.0f} s against {limit:.0f} s",
        seconds <= limit,
    )
    for name, kind in (("sets", "set_size"), ("intervals", "width")):
        covered = ours.coverage[ours[kind].notna()]
        figure = f"{covered.min():.1%} to {covered.max():.1%} by table"
        target = f"90% {name} cover {COVERAGE[0]:.0%} to {COVERAGE[1]:.0%}"
        yield target, figure, covered.between(*COVERAGE).all()
    widths = ours.width.dropna()
    figure = f"{widths.mean():.2f} times as wide; {widths.min():.2f} to {widths.max():.2f} by table"
    yield "Intervals narrower than a constant one", figure, widths.mean() < 1


def _by_table(means, models):
    def cell(own):
        return ", ".join(f"{own[metric]:.3f}" for metric in METRICS if pd.notna(own[metric]))

    rows = (
        (
            _short(table.name),
            f"{means.rows[table.name, 'assay']:,.0f}",
            *(cell(means.loc[table.name, model]) for model in models),
        )
        for table in HELD_BACK
    )
    return _table(["Held back: AUC and log loss, or R2", "Rows", *map(TITLES.get, models)], rows)


def _short(name):
    return name.split("/")[1]


def _table(header, rows):
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rewrite(path, marker, text):
    opening, closing = f"<!-- {marker} -->\n", f"<!-- /{marker} -->"
    before, rest = path.read_text(encoding="utf-8").split(opening)
    after = rest.split(closing)[1]
    path.write_text(f"{before}{opening}{text}\n{closing}{after}", encoding="utf-8")
