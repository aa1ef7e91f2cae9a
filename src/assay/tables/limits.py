"""The sizes past which input is refused, and those in which it is read."""

MAX_CLASSES = 50_000
# Numbers with fractions are classes only while they are this few.
MAX_FRACTIONAL_CLASSES = 1_000
MAX_MATRIX_CLASSES = 2_000
MAX_COLUMNS = 100_000
MAX_CELL_CHARACTERS = 131_072
MAX_LINE_BYTES = 16 << 20
MAX_WORKBOOK_BYTES = 1 << 30
MAX_SHEET_CELLS = 100_000_000

# From this size a text file's numbers are parsed as such, and not kept as text first.
LARGE_FILE_BYTES = 1 << 20
CHUNK_ROWS = 1 << 20
CHUNK_BYTES = 16 << 20
# Few columns make many rows, and arrays that long would each need fresh pages of memory.
NARROW_CHUNK_BYTES = 4 << 20
PART_ROWS = 8 * CHUNK_ROWS
# The header, the separator and the decimal mark are judged from this many rows.
SAMPLE_ROWS = 200
