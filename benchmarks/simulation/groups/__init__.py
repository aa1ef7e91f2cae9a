"""Further named worlds. Each module here is a group, which `--group NAME` runs alone.

It has `WORLDS`, each a `Named`, and `PAGE`, the name of the file in docs that holds their table
between `<!-- simulation: NAME -->` and `<!-- /simulation -->`.
"""

from importlib import import_module
from pkgutil import iter_modules

NAMES = tuple(each.name for each in iter_modules(__path__))


def group(name):
    return import_module(f"{__name__}.{name}")
