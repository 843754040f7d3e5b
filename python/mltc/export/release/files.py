"""The files of a release: its CSV tables, and the note that lists every file with its checksum."""

import re
from collections.abc import Collection, Iterator, Mapping
from hashlib import sha256
from itertools import batched
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from mltc.csv_writer import render_csv
from mltc.export.release.model import WITHHELD, Release, Row, Table

NOTE_NAME = "README.md"
# Some environments refuse longer files.
MAX_FILE_ROWS = 5_000
_LISTED_FILE = re.compile(r"^\| `([^`]+)` \|.*\| `([0-9a-f]{64})` \|$", re.MULTILINE)


def select_rows(release: Release, table_names: Collection[str]) -> dict[Table, list[Row]]:
    """Return the default tables, and all rows of those in `table_names`. A table without rows is left out."""
    selection = {}
    for name, table in release.tables.items():
        if name in table_names or "all" in table_names:
            selection[table] = table.listed_rows
        elif table.is_default:
            selection[table] = list(filter(table.is_exported_by_default, table.listed_rows))
    return {table: rows for table, rows in selection.items() if rows}


def format_csv(table: Table, rows: Collection[Row]) -> str:
    marker = {"is_synthetic": True} if table.release.facts["is_synthetic"] else {}
    lines = ([*(_format_value(row[column]) for column in table.rules), *marker.values()] for row in rows)
    return render_csv([*table.rules, *marker], lines)


def _format_value(value: Any) -> Any:
    return value.value if value is WITHHELD else value


def write_table(table: Table, rows: list[Row], directory: Path) -> Iterator[tuple[str, int]]:
    """Yield the name and row count of each file."""
    parts = list(batched(rows, MAX_FILE_ROWS, strict=False))
    for number, part in enumerate(parts, 1):
        name = f"{table.name}_part_{number}_of_{len(parts)}.csv" if parts[1:] else f"{table.name}.csv"
        (directory / name).write_bytes(format_csv(table, part).encode())
        yield name, len(part)


def write_note(
    directory: Path, release: Release, files: Mapping[str, str], columns: Mapping[str, Mapping[str, str]]
) -> None:
    """`files` and `columns` hold descriptions, by file name and by table and column name."""
    loader = PackageLoader("mltc.export.release", ".")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["escape_markdown"] = lambda text: re.sub(r"[\\|<\[]", r"\\\g<0>", " ".join(text.split()))
    text = environment.get_template("note.md.jinja").render(
        facts=release.facts,
        policy=release.policy,
        notes=[row["note"] for row in release.tables["notes"].listed_rows],
        files=[(name, description, _compute_checksum(directory / name)) for name, description in files.items()],
        columns=columns,
    )
    (directory / NOTE_NAME).write_bytes(text.encode())


def list_intact_files(directory: Path) -> dict[str, bool]:
    """Return, for each file that the note in `directory` lists, whether it is present and unchanged."""
    note = directory / NOTE_NAME
    listed = _LISTED_FILE.findall(note.read_text(encoding="utf-8", errors="replace")) if note.is_file() else []
    return {
        name: (directory / name).is_file() and _compute_checksum(directory / name) == checksum
        for name, checksum in listed
    }


def _compute_checksum(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
