"""CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"\s*([=@]|[+-](?![\d.]*$))")


def render_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """None is blank, and a fraction has at most four decimals."""
    return "".join(_format_line(row) for row in (header, *rows))


def _format_line(row: Sequence[object]) -> str:
    # Only with its default line ending does `csv` quote both kinds of line break inside a cell.
    line = io.StringIO()
    csv.writer(line).writerow(map(_format_cell, row))
    return line.getvalue().removesuffix("\r\n") + "\n"


def _format_cell(value: object) -> object:
    match value:
        case bool():
            return str(value).lower()
        case float():
            return round(value, 4)
        case str() if _FORMULA.match(value):
            # A leading apostrophe stops a spreadsheet from running the text as a formula.
            return f"'{value}"
    return value
