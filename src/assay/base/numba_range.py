"""Assay builds on parts of Numba that are private, so it holds to the releases it has met."""

import functools
import re
import warnings
from contextlib import suppress
from importlib import metadata

# As in pyproject.toml. To raise the second, run the tests on the new release.
OLDEST, FIRST_UNTESTED = (0, 61), (0, 69)
REQUIREMENT = "numba>={}.{},<{}.{}".format(*OLDEST, *FIRST_UNTESTED)


@functools.cache
def check_installed_numba() -> None:
    """Speak before the private parts are imported, so that any error from them has its cause."""
    with suppress(metadata.PackageNotFoundError):
        check_numba(metadata.version("numba"))


def check_numba(version: str) -> None:
    if not OLDEST <= tuple(map(int, re.findall(r"\d+", version)[:2])) < FIRST_UNTESTED:
        warnings.warn(
            f"This Assay is not tested with Numba {version}, and its compiled code may fail. "
            f'Upgrade Assay, or run: pip install "{REQUIREMENT}"',
            RuntimeWarning,
            stacklevel=2,
        )
