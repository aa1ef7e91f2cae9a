"""Files and frames become typed, checked columns."""

from assay.tables.batch import BY_CLUSTER, BY_ID, Batch, Output, make_batch, read_part
from assay.tables.cells.columns import stable_hashes, with_basic_type
from assay.tables.cells.dates import SHORT_YEAR, as_days, date_orders, date_text
from assay.tables.cells.labels import cell_label, escape_cell, label_number, parse_label
from assay.tables.cells.lists import as_matrix, list_width
from assay.tables.chunk import (
    Chunk,
    Place,
    Values,
    is_formatted_number,
    join_ids,
    not_a_number,
    take_ids,
)
from assay.tables.formats.files import File, checksum
from assay.tables.formats.finding import find_distinct_files, find_files
from assay.tables.formats.frames import (
    check_indexes,
    frame_columns,
    frame_library,
    holds_dask,
    is_dask,
    to_array,
    to_series,
)
from assay.tables.formats.matrix import CountMatrix, read_matrix
from assay.tables.formats.parts import MemoryPart, Part, memory_part
from assay.tables.joining import Join, Lookup, Mismatch, id_keys
from assay.tables.label_sets import LabelSets, SetPair
from assay.tables.limits import MAX_CLASSES, SAMPLE_ROWS
from assay.tables.names import (
    find_column,
    header_names,
    is_better_lower,
    is_id_name,
    is_measurement,
    is_model_name,
    matches,
    may_be_id,
    name_words,
    names_rows,
    usual_role,
)
from assay.tables.periods import Periods, moments
from assay.tables.precision import complement
from assay.tables.query_log import QueryLog
from assay.tables.ranked_lists import RankedLists
from assay.tables.rankings.queries import RankedQueries
from assay.tables.rankings.source import ONLY_LISTED, RankingSource, holds_rankings, open_rankings
from assay.tables.request import (
    Columns,
    Further,
    ModelColumns,
    RankingColumns,
    Request,
    Roles,
    SetColumns,
)
from assay.tables.roles.arguments import Arguments
from assay.tables.roles.bounds import BOUNDS
from assay.tables.roles.classes import ClassColumns
from assay.tables.roles.confidence import certainty
from assay.tables.roles.decisions import Decisions, Moments
from assay.tables.roles.echoes import Echo
from assay.tables.roles.meaning import Meaning, Reading
from assay.tables.roles.positive import (
    conventional_positive,
    find_class,
    named_positive,
    other_class,
    positive_class,
    rarer_class,
)
from assay.tables.roles.quantities import is_regression, target_is_quantity
from assay.tables.roles.scores import SCORE_OF_CLASS
from assay.tables.roles.set_meaning import meaning_of_sets
from assay.tables.roles.survey import ColumnFacts, ModelFacts, Survey
from assay.tables.roles.unlabelled import UnlabelledRows, refuse_unlabelled
from assay.tables.score_column import ScoreColumn
from assay.tables.source import Source, open_predictions
from assay.tables.table import InputTable, as_locations, open_table
from assay.tables.ties import (
    CASE,
    CODE,
    FOLD,
    ID,
    MODEL,
    OCCASION,
    UNIT,
    Tie,
    TieColumn,
    join_ties,
    names_person,
    numbers_rows,
    tie_columns,
)
from assay.tables.writing import write_csv, write_json

__all__ = [
    "BOUNDS",
    "BY_CLUSTER",
    "BY_ID",
    "CASE",
    "CODE",
    "FOLD",
    "ID",
    "MAX_CLASSES",
    "MODEL",
    "OCCASION",
    "ONLY_LISTED",
    "SAMPLE_ROWS",
    "SCORE_OF_CLASS",
    "SHORT_YEAR",
    "UNIT",
    "Arguments",
    "Batch",
    "Chunk",
    "ClassColumns",
    "ColumnFacts",
    "Columns",
    "CountMatrix",
    "Decisions",
    "Echo",
    "File",
    "Further",
    "InputTable",
    "Join",
    "LabelSets",
    "Lookup",
    "Meaning",
    "MemoryPart",
    "Mismatch",
    "ModelColumns",
    "ModelFacts",
    "Moments",
    "Output",
    "Part",
    "Periods",
    "Place",
    "QueryLog",
    "RankedLists",
    "RankedQueries",
    "RankingColumns",
    "RankingSource",
    "Reading",
    "Request",
    "Roles",
    "ScoreColumn",
    "SetColumns",
    "SetPair",
    "Source",
    "Survey",
    "Tie",
    "TieColumn",
    "UnlabelledRows",
    "Values",
    "as_days",
    "as_locations",
    "as_matrix",
    "cell_label",
    "certainty",
    "check_indexes",
    "checksum",
    "complement",
    "conventional_positive",
    "date_orders",
    "date_text",
    "escape_cell",
    "find_class",
    "find_column",
    "find_distinct_files",
    "find_files",
    "frame_columns",
    "frame_library",
    "header_names",
    "holds_dask",
    "holds_rankings",
    "id_keys",
    "is_better_lower",
    "is_dask",
    "is_formatted_number",
    "is_id_name",
    "is_measurement",
    "is_model_name",
    "is_regression",
    "join_ids",
    "join_ties",
    "label_number",
    "list_width",
    "make_batch",
    "matches",
    "may_be_id",
    "meaning_of_sets",
    "memory_part",
    "moments",
    "name_words",
    "named_positive",
    "names_person",
    "names_rows",
    "not_a_number",
    "numbers_rows",
    "open_predictions",
    "open_rankings",
    "open_table",
    "other_class",
    "parse_label",
    "positive_class",
    "rarer_class",
    "read_matrix",
    "read_part",
    "refuse_unlabelled",
    "stable_hashes",
    "take_ids",
    "target_is_quantity",
    "tie_columns",
    "to_array",
    "to_series",
    "usual_role",
    "with_basic_type",
    "write_csv",
    "write_json",
]
