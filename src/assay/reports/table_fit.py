"""How a page sets a table, so that no column is lost on a phone or on paper."""

from typing import NamedTuple

from assay.reports.blocks import Table

# In letters: the room for a table, beside its bars too, and the most on a line of a cell.
_PAGE, _BESIDE_BARS, _PHONE, _LINE = 92, 72, 44, 24
_MOST_HEADED = 9
_PHONE_EMS = 23
# The width of a letter in ems, the longest word that is never broken, and the room for a heading.
_LETTER, _WHOLE_WORD, _LEAST_LETTERS = 0.65, 10, 3
# In ems, by alignment, as in the style sheet.
_PADDING = {"l": 0.8, "r": 0.35}


class TableFit(NamedTuple):
    classes: str
    # The first column's width in letters, and the grid of the others on a phone.
    name_width: int
    columns: str


def table_fit(table: Table) -> TableFit:
    texts = [
        max((len(row.cells[at].text) for row in table.rows), default=0)
        for at in range(len(table.head))
    ]
    texts = [
        min(n, _LINE) if side == "l" else n for n, side in zip(texts, table.align, strict=True)
    ]
    # An interval is in smaller letters.
    intervals = [each * 7 // 8 for each in table.interval_widths()]
    words = [max(map(len, title.split()), default=0) for title in table.head]
    stacked = [max(each) + 2 for each in zip(texts, intervals, words, strict=True)]
    beside = sum(texts) + sum(intervals) + 3 * len(texts)
    hinted = any(row.hint for row in table.rows)
    # Two columns of words wrap well as they are, and very many columns can only scroll.
    can_head = table.align.startswith("lr") or ("l" in table.align and len(texts) > 4)
    can_head &= len(texts) <= _MOST_HEADED
    classes = {
        "spanned": table.span_column,
        "hinted": hinted and not table.span_column,
        "tight": beside > (_BESIDE_BARS if table.span_column else _PAGE),
        "headed": can_head and (hinted or sum(stacked) > _PHONE),
    }
    least = {at: _least_width(table, at) for at in range(1, len(stacked))}
    # Closing columns of words that have no room take a line each.
    for name in ("last-below", "last-two-below"):
        if (
            classes["headed"]
            and sum(least.values()) > _PHONE_EMS
            and table.align[max(least)] == "l"
        ):
            least.popitem()
            classes[name] = True
    columns = " ".join(f"minmax({width:.1f}em,{stacked[at]}fr)" for at, width in least.items())
    return TableFit(
        " ".join(name for name, applies in classes.items() if applies),
        texts[0],
        columns or "none",
    )


def _least_width(table: Table, at: int) -> float:
    """In ems. The table scrolls before a number is broken, since half a number is a wrong one."""
    words = (word for row in table.rows for word in row.cells[at].text.split())
    longest = max(map(len, words), default=0)
    side = table.align[at]
    letters = min(longest, _WHOLE_WORD) if side == "l" else longest
    return _LETTER * max(letters, _LEAST_LETTERS) + _PADDING[side]
