"""How a table is read, as one record for evaluation and k-NN alike."""

from dataclasses import dataclass
from typing import Self

from assay.options.declaration import OptionTable
from assay.options.evaluation import Options


@dataclass(frozen=True)
class ReadOptions(OptionTable):
    encoding: str = Options.shared("encoding")
    sheet: str | int | None = Options.shared("sheet")
    no_header: bool = Options.shared("no_header")
    # None stands for the usual spellings.
    missing: tuple[str, ...] | None = Options.shared("missing")
    # Whether a file that begins as TREC's do is one of them.
    trec: bool = False

    @classmethod
    def within(cls, options: Options) -> Self:
        return cls(**{name: getattr(options, name) for name in cls.declared()})


USUAL_READING = ReadOptions()
