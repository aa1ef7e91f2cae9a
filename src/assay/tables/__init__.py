"""Files and frames become typed, checked columns."""

from assay.tables.batch import Batch, Label, Output, Place, Values
from assay.tables.checking import read_part
from assay.tables.chunk import Chunk
from assay.tables.labels import escape_cell, natural_order, parse_label
from assay.tables.matrix import Matrix, read_matrix
from assay.tables.meaning import Meaning, Reading, interpret
from assay.tables.parts import Part
from assay.tables.positive import conventional_positive
from assay.tables.request import Columns, ModelColumns, Request
from assay.tables.source import Source, open_predictions
from assay.tables.storage import ReadOptions
from assay.tables.survey import Survey
from assay.tables.table import Table, open_table

__all__ = [
    "Batch",
    "Chunk",
    "Columns",
    "Label",
    "Matrix",
    "Meaning",
    "ModelColumns",
    "Output",
    "Part",
    "Place",
    "ReadOptions",
    "Reading",
    "Request",
    "Source",
    "Survey",
    "Table",
    "Values",
    "conventional_positive",
    "escape_cell",
    "interpret",
    "natural_order",
    "open_predictions",
    "open_table",
    "parse_label",
    "read_matrix",
    "read_part",
]
