"""No output is written over an input of the same call."""

import glob
import os
from collections.abc import Iterator
from contextlib import suppress

from assay.base.errors import InputError
from assay.base.files import file_identity, file_names
from assay.base.messages import Message, mention
from assay.tables import find_files


def check_not_input(option: str, targets: object, inputs: list[object]) -> None:
    """`targets` is the value of the option that names files to write."""
    for target in filter(os.path.isfile, file_names(targets)):
        if file_identity(target) in map(file_identity, _files(inputs)):
            raise InputError(
                Message(
                    "{target!r} is one of the inputs, and {option} would overwrite it. "
                    "Choose another name.",
                    target=target,
                    option=mention(option),
                )
            )


def _files(inputs: list[object]) -> Iterator[str]:
    """The files that these values name, outright, as folders of parts, or as patterns."""
    for path in file_names(inputs):
        if os.path.isfile(path):
            yield path
        elif os.path.isdir(path):
            with suppress(InputError):
                yield from file_names([part.path for part in find_files(path)])
        elif os.path.splitext(path)[1] or os.path.dirname(path):
            yield from glob.iglob(path, recursive=True)
