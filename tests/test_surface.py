"""The public names, arguments and flags are promises. `surface.txt` may grow, and never shrink.

After adding to them, run `python -m tests.test_surface` to record the additions.
"""

import dataclasses
import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import typer

import assay
from assay.cli.commands import app

RECORD = Path(__file__).with_name("surface.txt")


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
    if dataclasses.is_dataclass(thing):
        yield from (
            f"{name}.{field.name}"
            for field in dataclasses.fields(thing)
            if not field.metadata.get("private")
        )
    else:
        yield from (f"{name}({each})" for each in parameters(thing))
    ours = [base for base in thing.__mro__ if base.__module__.startswith("assay")]
    for member in {key for base in ours for key in vars(base) if not key.startswith("_")}:
        found = getattr(thing, member)
        # scikit-learn writes the `_request` methods into each estimator, and may change them.
        if not member.endswith("_request") and member not in getattr(
            thing, "__dataclass_fields__", ()
        ):
            yield from python_lines(f"{name}.{member}", getattr(found, "__func__", found))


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


def surface():
    lines = set(command_lines("$ assay", typer.main.get_command(app)))
    for module in ("assay", "assay.search", "assay.metrics", "assay.neighbors"):
        for name in (imported := importlib.import_module(module)).__all__:
            lines.update(python_lines(f"{module}.{name}", getattr(imported, name)))
    data = Path(__file__).parents[1] / "examples" / "data"
    asked = {"require": "recall>=0.9", "cost": "fp=1,fn=5", "beta": 2, "prevalence": 0.1}
    model = assay.KNN(k=3, scale="none").fit(data / "height_weight.csv", target="sex")
    results = {
        "binary": assay.evaluate(data / "diagnosis.csv", by="radius", threshold="auto", **asked),
        "regression": assay.evaluate(data / "progression.csv"),
        "compare": assay.compare(data / "two_models.csv"),
        "fit": model.report(),
        "explain": model.explain({"height": 170, "weight": 65}),
        "audit": model.audit(data / "height_weight.csv"),
    }
    for name, result in results.items():
        shown = {key: item for key, item in result.to_dict().items() if key != "evaluation"}
        lines.update(
            line for line in json_lines(f"json {name}", shown) if ".evaluation." not in line
        )
    return lines


def test_the_surface_is_as_recorded():
    promised, present = set(RECORD.read_text("utf-8").splitlines()), surface()
    assert sorted(promised - present) == [], "a promise was broken"
    assert sorted(present - promised) == [], "record these with: python -m tests.test_surface"


def test_a_small_report_loads_nothing_heavy():
    file = Path(__file__).parents[1] / "examples" / "data" / "diagnosis.csv"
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
