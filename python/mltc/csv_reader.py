"""Reads delimited text as users save it: any common delimiter, a title above the header, blank rows, gzip."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TextIO

from mltc.errors import InputError

# What R, pandas, SAS, spreadsheets and databases write for a missing value.
NULL_VALUES = ("", "NA", "N/A", "#N/A", "NULL", "null", "NaN", "nan", "None", "\\N", ".")
SAMPLE_LINE_COUNT = 200
_MAX_HEADER_LINE = 50
_ENCODING_ADVICE = "Save it as CSV UTF-8 or, for a table in `data`, set `encoding` (Excel writes cp1252 or utf-16)."
DELIMITERS = "\t,;|"

# Given the fields of a line: how many expected columns they name. 0 or False means that the line is no header.
type HeaderScorer = Callable[[list[str]], int]


class CsvError(InputError):
    """The message omits the path, which the caller adds, and never quotes the file."""


@dataclass(frozen=True)
class CsvDialect:
    delimiter: str
    header: list[str]
    """Empty if the file has no header row."""
    skip_line_count: int


class CsvRow(NamedTuple):
    line: int
    cells: list[str]


@lru_cache(maxsize=4096)
def normalize_identifier(name: str) -> str:
    """A table or column name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


@contextmanager
def open_text(path: Path, encoding: str = "utf-8", errors: str = "strict") -> Iterator[TextIO]:
    """Decompresses a `.gz` file. Errors in decoding or decompressing are raised as CsvError."""
    codec = "utf-8-sig" if normalize_identifier(encoding) == "utf8" else encoding
    open_file = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with open_file(path, "rt", encoding=codec, errors=errors) as file:
            yield file
    except UnicodeError:
        raise CsvError(f"not {encoding} text. {_ENCODING_ADVICE}") from None
    except EOFError, gzip.BadGzipFile, zlib.error:
        raise CsvError("truncated or corrupt gzip file. Copy it again.") from None


def read_csv(path: Path, score_header: HeaderScorer, errors: str = "strict") -> tuple[list[str], list[CsvRow]]:
    """The header and rows of a UTF-8 file that fits in memory.

    Cells are stripped and short rows are padded. Blank rows, `# ` comments and repeats of the header are skipped.
    If no line scores above 0, the header is empty and every line is a row.
    """
    try:
        with open_text(path, errors=errors) as file:
            lines = file.readlines()
    except OSError as error:
        raise CsvError(f"cannot read the file: {error.strerror}.") from None
    dialect = detect_dialect(lines[:SAMPLE_LINE_COUNT], score_header)
    header, rows = dialect.header, []
    for line, cells in _parse_rows(lines, dialect):
        if header and any(cells[len(header) :]):
            raise CsvError(
                f"line {line} has {len(cells)} fields; expected {len(header)}. "
                f"Quote values that contain {dialect.delimiter!r}."
            )
        cells = (cells + [""] * len(header))[: len(header)] if header else cells
        if any(cells) and cells != header and not cells[0].startswith("# "):
            rows.append(CsvRow(line, cells))
    return header, rows


def detect_dialect(lines: Sequence[str], score_header: HeaderScorer) -> CsvDialect:
    """Chooses the line and delimiter with the highest score; among equals the widest, then the first."""
    if any("\0" in line for line in lines):
        raise CsvError(f"NUL bytes, as in a workbook or UTF-16 text. {_ENCODING_ADVICE}")
    if not any(line.strip() for line in lines):
        raise CsvError("empty CSV file; expected a header row.")
    candidates = [
        CsvDialect(delimiter, split_line(line, delimiter), number)
        for number, line in enumerate(lines[:_MAX_HEADER_LINE], start=1)
        for delimiter in DELIMITERS
    ]

    def rank_candidate(candidate: CsvDialect) -> tuple[int, int]:
        return score_header(candidate.header) if candidate.header else 0, sum(map(bool, candidate.header))

    best = max(candidates, key=rank_candidate)
    has_header = rank_candidate(best)[0] > 0
    data_lines = [line for line in lines[best.skip_line_count if has_header else 0 :] if line.strip()]
    if not has_header:
        delimiter = max(DELIMITERS, key=lambda each: sum(len(split_line(line, each)) > 1 for line in data_lines))
        return CsvDialect(delimiter, [], 0)
    return CsvDialect(best.delimiter, _align_header(best, data_lines), best.skip_line_count)


def split_line(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
    return [field.strip() for field in next(reader, [])]


def _align_header(dialect: CsvDialect, data_lines: list[str]) -> list[str]:
    """Allows for a delimiter at the end of every line, and for the unnamed row numbers that R writes."""
    header, rows = dialect.header, [split_line(line, dialect.delimiter) for line in data_lines]
    [(width, _)] = Counter(map(len, rows or [header])).most_common(1)
    if width < len(header) and not any(header[width:]):
        return header[:width]
    if width == len(header) + 1:
        if not any(row[-1] for row in rows if len(row) == width):
            return [*header, ""]
        if all(line.startswith(f'"{number}"') for number, line in enumerate(data_lines, start=1)):
            return ["", *header]
    return header


def _parse_rows(lines: list[str], dialect: CsvDialect) -> Iterator[CsvRow]:
    data_lines, first_line = lines[dialect.skip_line_count :], dialect.skip_line_count + 1
    # Tab-separated files are often unquoted. If every line is a whole row, no quote can span fields.
    if dialect.delimiter == "\t" and {line.count("\t") + 1 for line in data_lines} == {len(dialect.header)}:
        for line, text in enumerate(data_lines, start=first_line):
            yield CsvRow(line, [_unquote(cell.strip()) for cell in text.split("\t")])
        return
    trimmed_lines = (line.rstrip(" \n") + "\n" for line in data_lines)
    reader = csv.reader(trimmed_lines, delimiter=dialect.delimiter, skipinitialspace=True, strict=True)
    line = first_line
    try:
        for cells in reader:
            yield CsvRow(line, [cell.strip() for cell in cells])
            line = first_line + reader.line_num
    except csv.Error:
        raise CsvError(f"line {line} has a quotation mark that is not closed, or not doubled.") from None


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch('".*"', cell) else cell
