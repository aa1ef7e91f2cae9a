"""The public names, arguments and flags are promises. `surface.txt` may grow, and never shrink.

After adding to them, run `python -m tests.test_surface` to record the additions.
"""

import dataclasses
import importlib
import inspect
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import typer

import assay
from assay.cli.commands import build_app

RECORD = Path(__file__).with_name("surface.txt")
DATA = Path(__file__).parents[1] / "examples" / "data"
# Machinery for the renderers, whether or not a field's metadata says so.
UNPROMISED = {"map_regions"}
# Released defaults that have changed, each with the line that now keeps its promise. Every call
# means what it did; only what tuning may choose, where the caller set no limit, is wider.
WIDENED = {"assay.KNN(max_k=30)": "assay.KNN(max_k=300)"}


def parameters(function):
    """Each parameter, with its default and, if it may be given by position, its place."""
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self":
            position = f" at {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
            yield (
                each.name + ("" if each.default is each.empty else f"={each.default!r}") + position
            )


def python_lines(name, thing):
    yield name
    if inspect.isfunction(thing):
        yield from (f"{name}({each})" for each in parameters(thing))
    if not inspect.isclass(thing) or issubclass(thing, BaseException):
        return
    if not dataclasses.is_dataclass(thing):
        yield from (f"{name}({each})" for each in parameters(thing))
    # scikit-learn writes the `_request` methods into each estimator, and may change them.
    for member in (member for member in members(thing) if not member.endswith("_request")):
        found = getattr(thing, member, None)
        yield from python_lines(f"{name}.{member}", getattr(found, "__func__", found))


def members(kind, assigned=()):
    """A class's public names. Fields, properties and methods count alike."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("assay")]
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    names = {field.name for field in fields}.union(assigned, *map(vars, ours))
    private = {field.name for field in fields if field.metadata.get("private")}
    return {name for name in names - private - UNPROMISED if not name.startswith("_")}


def attribute_lines(path, value):
    """Each attribute by its path from a result, so that the classes on the way may be renamed."""
    if type(value).__module__.startswith("assay") and not isinstance(value, Mapping | str):
        for name in members(type(value), getattr(value, "__dict__", ())):
            yield f"{path}.{name}"
            yield from inner_lines(f"{path}.{name}", getattr(value, name))
    elif isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from inner_lines(f"{path}[]", item)


def inner_lines(path, value):
    """An exported class is walked once, as a result of its own; within another it is named."""
    for name in ("Estimate", "Evaluation"):
        if isinstance(value, getattr(assay, name)):
            return [f"{path} is assay.{name}"]
    return attribute_lines(path, value)


def command_lines(name, command):
    yield name
    for option in command.params:
        yield from (f"{name} {flag}" for flag in option.opts if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield from command_lines(f"{name} {word}", inner)


def json_lines(name, data):
    yield name
    if isinstance(data, dict):
        for key, item in data.items():
            yield from json_lines(
                f"{name}.{key}", item if key != "metrics" else dict.fromkeys(item)
            )
    elif isinstance(data, list) and data and isinstance(data[0], dict):
        yield from json_lines(f"{name}[]", data[0])


def evaluations():
    """Results with every optional part filled in, by the path under which they are recorded."""
    rows = pl.int_range(600, eager=True).alias("id").to_frame()
    row, weak = pl.col("id"), pl.col("id") % 3 == 0
    site = pl.when(weak).then(pl.lit("west")).otherwise(pl.lit("east"))
    spread = row * 37 % 100 / 250
    called = (row % 2 == 1) ^ (weak & (row % 5 < 3))
    classes = pl.when(weak & (row % 5 < 3)).then(row + 1).otherwise(row) % 4
    tables = {
        "binary": {"truth": row % 2, "score": called * 0.55 + spread},
        "multiclass": {"truth": row % 4}
        | {f"prob_{label}": (classes == label) * 0.6 + 0.1 for label in range(4)},
        "regression": {"truth": row / 7, "pred": row / 7 + spread * (1 + 20 * weak)},
    }
    decisions = {
        "binary": {
            "require": "recall>=0.9",
            "threshold": "auto",
            "cost": "fp=1,fn=5",
            "prevalence": 0.1,
        },
        "multiclass": {"require": "accuracy>=0.9"},
        "regression": {"require": "mae<=1"},
    }
    for task, columns in tables.items():
        table = rows.select(site=site, **columns)
        yield (
            f"evaluate.{task}",
            assay.evaluate(
                table, by="site", find_weak=True, train_predictions=table, **decisions[task]
            ),
        )
    counted = assay.from_counts(tp=8, fn=2, fp=1, tn=9, require="recall>=0.9", prevalence=0.1)
    yield "from_counts", counted
    yield "estimate", counted["recall"]
    yield "compare", assay.compare(DATA / "two_models.csv", require="difference>=0")


def knn_results():
    people = pl.read_csv(DATA / "height_weight.csv").with_columns(planet=pl.lit("Earth"))
    model = assay.KNN(max_k=5).fit(people, target="sex")
    yield "knn.settings", model.settings
    yield "knn.curve", model.curve
    yield "knn.neighbors", model.neighbors(people.head(2))
    yield "knn.report", model.report(people, require="accuracy>=0.5")
    yield "knn.explain", model.explain({"height": 170, "weight": None})
    yield "knn.audit", model.audit(people)


def surface():
    lines = set(command_lines("$ assay", typer.main.get_command(build_app())))
    for module in ("assay", "assay.search", "assay.metrics", "assay.neighbors"):
        for name in (imported := importlib.import_module(module)).__all__:
            lines.update(python_lines(f"{module}.{name}", getattr(imported, name)))
    for path, result in (*evaluations(), *knn_results()):
        lines.update(attribute_lines(f"attr {path}", result))
    asked = {"require": "recall>=0.9", "cost": "fp=1,fn=5", "beta": 2, "prevalence": 0.1}
    model = assay.KNN(k=3, scale="none").fit(DATA / "height_weight.csv", target="sex")
    results = {
        "binary": assay.evaluate(DATA / "diagnosis.csv", by="radius", threshold="auto", **asked),
        "regression": assay.evaluate(DATA / "progression.csv"),
        "compare": assay.compare(DATA / "two_models.csv"),
        "fit": model.report(),
        "explain": model.explain({"height": 170, "weight": 65}),
        "audit": model.audit(DATA / "height_weight.csv"),
    }
    for name, result in results.items():
        shown = {key: item for key, item in result.to_dict().items() if key != "evaluation"}
        lines.update(
            line for line in json_lines(f"json {name}", shown) if ".evaluation." not in line
        )
    return lines


def test_the_surface_is_as_recorded():
    promised, present = set(RECORD.read_text("utf-8").splitlines()), surface()
    promised = {WIDENED.get(line, line) for line in promised}
    assert sorted(promised - present) == [], "a promise was broken"
    assert sorted(present - promised) == [], "record these with: python -m tests.test_surface"


def test_a_small_report_loads_nothing_heavy():
    file = DATA / "diagnosis.csv"
    script = (
        f"import sys, assay.cli; assay.cli.main(['report', {str(file)!r}]); print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    loaded = set(run.stdout.split())
    assert "assay.reports.terminal" in loaded
    assert not loaded & {"numba", "sklearn", "scipy.stats", "matplotlib", "pandas", "dask"}


if __name__ == "__main__":
    known = set(RECORD.read_text("utf-8").splitlines()) if RECORD.exists() else set()
    RECORD.write_text("".join(f"{line}\n" for line in sorted(known | surface())), "utf-8")
