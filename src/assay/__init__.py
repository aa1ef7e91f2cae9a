"""Is this model good enough to use?"""

from assay.base.errors import InputError
from assay.base.version import __version__

__all__ = ["InputError", "__version__"]
