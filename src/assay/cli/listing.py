"""How a command that gives rows writes them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from assay.base.errors import InputError
from assay.cli.flags import OwnFlags
from assay.cli.notices import notify, warnings_as_notes
from assay.cli.streams import rows_output


def check_folder(path: str | None) -> None:
    if path is not None and ((to := Path(path).expanduser()).is_dir() or not to.parent.is_dir()):
        raise InputError(f"Cannot write {path!r}. Choose a file name in a folder that exists.")


def check_listing(own: OwnFlags) -> None:
    check_folder(own.output)
    endings = (".json",) if own.json else (".csv", ".json")
    if own.output is not None and not own.output.lower().endswith(endings):
        raise InputError(
            f"-o takes a name that ends in {' or '.join(endings)}, not {own.output!r}."
        )


def write_rows(frames: Iterator[Any], own: OwnFlags) -> None:
    from assay.base.files import atomic_write
    from assay.tables import write_csv, write_json

    path = own.output
    write = write_json if own.json or (path or "").lower().endswith(".json") else write_csv
    with warnings_as_notes():
        if path is None:
            write(frames, rows_output())
            return
        with atomic_write(path) as file:
            rows = write(frames, file)
    notify(f"Saved {path}: {rows:,} rows")
