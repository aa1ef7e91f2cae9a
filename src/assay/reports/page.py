"""Reports as HTML: one file that needs nothing else, or a fragment for a notebook."""

import base64
import hashlib
import secrets
from functools import cache
from importlib.resources import files
from math import inf

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from assay.base.text import one_line, sentence
from assay.reports import palette
from assay.reports.blocks import Block, Matrix, Pictures, Report, Section, Step, Table, Text
from assay.reports.figures.neighbours import picture_files
from assay.reports.figures.svg import inline_svg
from assay.reports.table_fit import table_fit

# The most lines of a section that a notebook shows unfolded.
_GLANCE = 16


def page_html(report: Report) -> str:
    script_hash = base64.b64encode(hashlib.sha256(_asset("slider.js").encode()).digest()).decode()
    return _render(
        "page.html", report, "assay", script_hash=script_hash, in_cell=False, glance=None
    )


def fragment_html(report: Report) -> str:
    # Figures refer to their own parts by id, and a notebook holds many outputs in one document.
    prefix = f"assay-{secrets.token_hex(4)}"
    glance = report.glance or _glance(report)
    return _render("fragment.html", report, prefix, in_cell=True, glance=glance)


def _glance(report: Report) -> Section | None:
    """What a notebook leaves unfolded: the first section that is a short table or sum."""

    def lines(block: Block) -> float:
        match block:
            case Table():
                return len(block.rows) + 1
            case Matrix():
                return len(block.labels)
            case Text() | Step():
                return 1
        return inf if Section("", [block]).on_page else 0

    with_numbers = (
        section
        for section in report.shown("brief")
        if any(isinstance(block, Table | Step) for block in section.blocks)
    )
    return next((each for each in with_numbers if sum(map(lines, each.blocks)) <= _GLANCE), None)


def _render(template: str, report: Report, prefix: str, **more: object) -> str:
    figures = {
        name: Markup(inline_svg(figure, f"{prefix}-{index}"))
        for index, (name, figure) in enumerate(report.figures().items())
        if figure.on_page
    }
    return (
        _environment()
        .get_template(template)
        .render(
            report=report,
            figures=figures,
            light=_variables(palette.LIGHT),
            dark=_variables(palette.DARK),
            style=Markup(_asset("report.css")),
            script=Markup(_asset("slider.js")),
            **more,
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("assay.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["sentence"] = sentence
    environment.filters["fit"] = table_fit
    environment.filters["pictured"] = _picture_addresses
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _picture_addresses(pictures: Pictures) -> list[str]:
    encoded = (base64.b64encode(file).decode() for file in picture_files(pictures))
    return [f"data:image/png;base64,{text}" for text in encoded]


def _visible(value: object) -> object:
    """Autoescaping disarms markup; this shows control codes, which it lets through."""
    return one_line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _variables(colours: dict[str, str]) -> str:
    return " ".join(f"--{name}: {colour};" for name, colour in colours.items())


def _asset(name: str) -> str:
    return files("assay.reports").joinpath("templates", name).read_text(encoding="utf-8")
