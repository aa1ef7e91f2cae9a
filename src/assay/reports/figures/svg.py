"""A figure as SVG that can sit inside a page and take on the page's colours and font."""

import io
import re
import warnings
from xml.etree import ElementTree

import matplotlib.figure
import matplotlib.style

from assay.base.text import one_line
from assay.reports.blocks import Figure
from assay.reports.figures import draw, size_of
from assay.reports.figures.style import SETTINGS_LOCK
from assay.reports.palette import LIGHT

_VARIABLES = {colour: f"var(--{name})" for name, colour in LIGHT.items()}
_COORDINATES = ("d", "x", "y", "width", "height")


def inline_svg(figure: Figure, prefix: str) -> str:
    """`prefix` starts every id, and must be unique in the page."""
    root = ElementTree.fromstring(_svg(figure))
    ids = {
        node.attrib["id"]: f"{prefix}-{index}"
        for index, node in enumerate(root.iterfind(".//{*}defs/*[@id]"))
    }
    for node in list(root.iter()):
        # matplotlib's own style sheet selects `*`, and would restyle the whole page.
        for child in (*node.findall("{*}style"), *node.findall("{*}metadata")):
            node.remove(child)
        node.tag, node.tail = _local(node.tag), None
        if node.tag != "text":
            node.text = None
        node.attrib = {
            _local(name): _adapted(_local(name), value, ids)
            for name, value in node.attrib.items()
            if name != "id" or value in ids
        }
    root.attrib = {
        "viewBox": root.attrib["viewBox"],
        "role": "img",
        "aria-label": one_line(figure.title),
        "stroke-linejoin": "round",
    }
    return ElementTree.tostring(root, encoding="unicode")


def _svg(figure: Figure) -> bytes:
    # Text stays text, for the browser to draw: so a letter that matplotlib's font lacks is no loss.
    settings = {"svg.fonttype": "none"}
    with SETTINGS_LOCK, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        canvas = matplotlib.figure.Figure(figsize=size_of(figure), layout="constrained")
        draw(figure, canvas.add_subplot())
        canvas.savefig(file := io.BytesIO(), format="svg", transparent=True, dpi=160)
    return file.getvalue()


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _adapted(name: str, value: str, ids: dict[str, str]) -> str:
    if name in _COORDINATES:
        return " ".join(re.sub(r"(\.\d\d)\d+(?![\de])", r"\1", value).split())
    if name == "style":
        value = re.sub(r"font-family:[^;]*;?", "", value).replace(": ", ":").replace("; ", ";")
        return re.sub("#[0-9a-f]{6}", lambda found: _VARIABLES.get(found[0], found[0]), value)
    if name in ("id", "href", "clip-path") and not value.startswith("data:"):
        return re.sub(r"\w+", lambda found: ids.get(found[0], found[0]), value)
    return value
