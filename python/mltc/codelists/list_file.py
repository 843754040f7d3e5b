"""Locates the header of a code list file and assigns a role to each column."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from mltc.codelists.code_normalization import parse_codes
from mltc.config.code_systems import find_code_system
from mltc.csv_reader import NULL_VALUES, CsvRow, normalize_identifier, read_csv

MAX_MEGABYTES = 200
# The roles that can identify a row's condition in a condition set, in order of preference.
CONDITION_ROLES = ("phecode", "condition", "phenotype")
_CODE_HEADING = "codes?|clinicalcode|icd(code)?"

# Patterns for a heading in lower case without punctuation. A heading equal to the role is preferred.
_ROLE_HEADINGS = {
    "condition": "condition|conditionid|conditionname",
    "code_system": "codesystem|codingsystem|terminology|vocabulary(id)?",
    "kind": "kind",
    "is_excluded": "(is|to)?exclu(ded?|sions?)(code|flag)?",
    "is_included": "(is|to)?inclu(ded?|sions?)(code|flag)?",
    "is_chronic": "(is)?chronic",
    "label": "label|.*term|.*desc|.*descr|.*description",
}
# Only condition sets read these.
_SET_ROLE_HEADINGS = {
    "phecode": "phecode",
    "icd_version": "flag|icdversion",
    "phenotype": "phenotype(name)?|disease",
    "name": "(condition)?name|title|phecodestr(ing)?",
    "body_system": "bodysystem|group|chapter|phecodecategory",
    "category": "category",
    "sex": "sex",
}

type Row = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class ListFile:
    rows: list[Row]
    """The line number of each row, and its cells by role. Rows with a blank `code` are omitted."""

    roles: Set[str]

    heading_system: str | None = None
    """The code system that the code column's heading names."""


def read_list_file(
    path: Path, system: str | None, code_column: str | int | None = None, allow_definitions: bool = False
) -> ListFile:
    """With `allow_definitions`, a file that has a column of conditions needs no code column."""
    if path.is_file() and path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise ValueError(f"the file exceeds the limit of {MAX_MEGABYTES} MB.")

    def is_header(cells: list[str]) -> bool:
        has_ids = allow_definitions and not _find_role_columns(cells).keys().isdisjoint(CONDITION_ROLES)
        return has_ids or bool(_find_code_columns(cells, code_column))

    # Codes are ASCII, so a label in a legacy encoding is harmless.
    header, rows = read_csv(path, is_header, errors="replace")
    columns = _find_role_columns(header)
    if _find_code_columns(header, code_column):
        columns["code"] = _select_code_column(header, system, code_column)
    elif isinstance(code_column, str):
        raise ValueError(f"no column is headed `{code_column}`.")
    elif not header:
        index = _infer_code_column(rows[0].cells if rows else [], system, code_column)
        columns = {"code": index, "label": index + 1}
    heading_system = find_code_system(header[columns["code"]]) if header and "code" in columns else None
    return ListFile(list(_assign_roles(rows, columns)), columns.keys(), heading_system)


def _assign_roles(rows: list[CsvRow], columns: dict[str, int]) -> Iterator[Row]:
    clean = cache(lambda cell: "" if cell in NULL_VALUES else re.sub(r"[\s\x00-\x1f]+", " ", cell))
    for line, cells in rows:
        row = {role: clean(cells[index]) if index < len(cells) else "" for role, index in columns.items()}
        if row.get("code") != "":
            yield line, row


def _find_role_columns(headings: list[str]) -> dict[str, int]:
    keys = list(map(_normalize_heading, headings))
    columns = {}
    for role, pattern in (_ROLE_HEADINGS | _SET_ROLE_HEADINGS).items():
        matches = [index for index, key in enumerate(keys) if re.fullmatch(pattern, key)]
        exact = [index for index in matches if keys[index] == _normalize_heading(role)]
        if len(exact) > 1 and role in _ROLE_HEADINGS.keys() - {"label"}:
            raise ValueError(f"two columns are headed `{role}`.")
        if matches:
            columns[role] = (exact or matches)[0]
    return columns


def _find_code_columns(cells: list[str], code_column: str | int | None = None) -> list[int]:
    """Return the indices of the code columns, assuming that `cells` is the header."""
    keys = list(map(_normalize_heading, cells))
    if isinstance(code_column, str):
        return [index for index, key in enumerate(keys) if key and key == _normalize_heading(code_column)]
    generic = [index for index, key in enumerate(keys) if re.fullmatch(_CODE_HEADING, key)]
    if generic and any(re.fullmatch(_ROLE_HEADINGS["code_system"], key) for key in keys):
        return generic
    named = [index for index, key in enumerate(keys) if not key.isdecimal() and find_code_system(key)]
    # A data row can name its system too, but next to a code.
    others = (cell for cell in cells if len(cell) > 2 and not find_code_system(cell))
    if named and any(_is_code(cell, system) for cell in others for system in ("read2", "icd10", "icd9", "snomed")):
        return generic
    return generic + named


def _select_code_column(headings: list[str], system: str | None, code_column: str | int | None) -> int:
    indices = _find_code_columns(headings, code_column)
    if isinstance(code_column, int):
        indices = [code_column - 1] if code_column <= len(headings) else []
    elif system:
        indices = [index for index in indices if find_code_system(headings[index]) in (system, None)] or indices
    if len(indices) != 1:
        names = ", ".join(f"`{headings[index]}`" for index in indices or range(len(headings)))
        raise ValueError(f"the codes could be in any of the columns {names}. Choose one with `code_column`.")
    return indices[0]


def _infer_code_column(first_row: list[str], system: str | None, column_number: int | None) -> int:
    """Return the index of the code column in a file without a header."""
    indices = [index for index, cell in enumerate(first_row) if system and _is_code(cell, system)]
    if column_number and column_number - 1 in indices:
        return column_number - 1
    if len(indices) > 1:
        raise ValueError("there is no header and several columns look like codes. Set `code_column` to a number.")
    if column_number or not indices:
        raise ValueError(
            "no column is headed `code` or named after a code system. Set `code_column` to the heading or, "
            "for a file without a header, set `code_system`."
        )
    return indices[0]


def _is_code(cell: str, system: str) -> bool:
    try:
        parse_codes(cell, system)
    except ValueError:
        return False
    return bool(re.fullmatch(r"[^\s,;|]*[\d.][^\s,;|]*", cell))


def _normalize_heading(heading: str) -> str:
    """A cell that contains a delimiter is a line split at the wrong one."""
    return "" if re.search("[,;|\t]", heading) else normalize_identifier(heading)
