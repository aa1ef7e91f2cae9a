"""A metric of rankings against the number of results that count."""

from matplotlib.axes import Axes

from assay.catalogue.metric import Metric
from assay.reports.figures import style
from assay.results.evaluation import Comparison, Evaluation

_MOST_MODELS = 8
_FEW_CUTOFFS = 12


def by_cutoff(subject: tuple[Evaluation | Comparison, Metric], ax: Axes) -> None:
    result, metric = subject
    if isinstance(result, Comparison):
        models = [(each.name, each.evaluation) for each in result.models[:_MOST_MODELS]]
    else:
        models = [("Model", result)]
    entries: style.Legend = []
    for index, (name, model) in enumerate(models):
        curve = model.curves[metric.name][0]
        marker = "." if len(curve.x) <= _FEW_CUTOFFS else ""
        entries.append((ax.plot(curve.x, curve.y, marker=marker, **style.series(index))[0], name))
    curve, *baseline = models[0][1].curves[metric.name]
    for each in baseline:
        entries.append((ax.plot(each.x, each.y, **style.REFERENCE)[0], "Most popular"))
    for name, estimate in result.metrics.items() if isinstance(result, Evaluation) else ():
        cutoff = result.catalogue[name].argument or 0
        if result.catalogue[name].family == metric.name and cutoff <= curve.x[-1]:
            ends = [estimate.low or 0, 1 if estimate.high is None else estimate.high]
            ax.plot([cutoff] * 2, ends, color=style.BLUE, alpha=0.45, linewidth=4)
            ax.plot(cutoff, float(estimate), "o", color=style.BLUE)
    ax.set_ylim(0, min(1.02, 1.08 * ax.get_ylim()[1]))
    style.number_ticks(ax.xaxis, whole=True)
    style.number_ticks(ax.yaxis, metric.unit == "share")
    style.legend(ax, entries)
    style.title_axes(ax, "Results that count (K)", metric.title)
