"""What every result can do: print, plot, save, and show itself in a notebook."""

from __future__ import annotations

import os
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class _Printed(str):
    """Text that shows as its lines at a prompt or in a notebook, with no need of `print`."""

    def __repr__(self) -> str:
        return str(self)


class Reportable:
    """Results are plain data; these methods hand them to the renderers."""

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON data."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the result as `.html`, `.xlsx`, `.md` or `.json`, by the file's ending."""
        _reports().save(self, path)

    def plot(self, name: str | None = None, ax: Axes | None = None) -> Axes:
        """Draw one figure, such as "roc" or "confusion", on `ax` or on new axes."""
        axes: Axes = _reports().plot(self, name, ax)
        return axes

    def steps(self) -> str:
        """Each formula, the numbers put into it, and the result."""
        return _Printed(_reports().steps_text(self))

    def __repr__(self) -> str:
        return str(_reports().plain_text(self))

    def _repr_html_(self) -> str:
        return str(_reports().notebook_html(self))


def _reports() -> ModuleType:
    # The one import against the flow of data, made late so that `import assay` stays quick.
    import assay.reports

    return assay.reports
