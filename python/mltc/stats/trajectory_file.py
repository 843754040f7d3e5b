"""Reads a CSV of trajectories, for `mltc cluster` and the `replicate` setting."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from mltc.config import Study
from mltc.csv_reader import NULL_VALUES, CsvError, CsvRow, normalize_identifier, read_csv
from mltc.errors import InputError, LimitError

CONDITION_COLUMNS = tuple(f"condition_{position}" for position in range(1, 6))
MAX_TRAJECTORIES = 200_000
REPLICATION_SCHEMA = pa.schema(
    {"source": pa.string(), "stratum": pa.string(), "conditions": pa.list_(pa.string()), "n_patients": pa.int64()}
)
_COLUMNS = {normalize_identifier(name): name for name in ("stratum", *CONDITION_COLUMNS, "condition_6", "n_patients")}
_MAX_PROBLEMS = 10
# "1.000" does not match: it is 1 or 1000, depending on the locale.
_COUNT_PATTERN = re.compile(r"(\d{1,9}|\d{1,3}(?:[,'’\s]\d{3}){1,2})(?:[.,]0{1,2})?")


@dataclass(frozen=True)
class TrajectoryRow:
    line: int
    cells: list[str]
    stratum: str | None
    """None when the file has no such column."""
    conditions: tuple[str, ...]
    n_patients: int | None
    """None when the cell is absent, suppressed or not an integer."""


def load_replication_trajectories(
    study: Study, paper_rows: Iterable[Mapping[str, Any]], ids_by_name: Mapping[str, str]
) -> pa.Table:
    """Return the trajectories that `study.replicate` names. A file may give a condition's id or its name."""
    rows: list[tuple[Any, ...]] = []
    if study.replicate == "paper":
        for row in paper_rows:
            rows.append(("paper", row["stratum"], [row[name] for name in CONDITION_COLUMNS[:3]], row["n_patients"]))
    elif study.replicate is not None:
        path = study.study_folder / study.replicate
        _, file_rows = read_trajectories(path, needs_counts=False, ids_by_name=ids_by_name)
        rows = [(path.name, row.stratum, row.conditions, row.n_patients) for row in file_rows]
    names = REPLICATION_SCHEMA.names
    return pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows], REPLICATION_SCHEMA)


def read_trajectories(
    path: Path, *, needs_counts: bool, ids_by_name: Mapping[str, str] | None = None
) -> tuple[list[str], list[TrajectoryRow]]:
    """Return the header as written, and the validated rows."""
    try:
        header, csv_rows = read_csv(path, lambda cells: len(_COLUMNS.keys() & map(normalize_identifier, cells)))
    except CsvError as error:
        raise InputError(f"{path}: {error}") from None
    if len(csv_rows) > MAX_TRAJECTORIES:
        raise LimitError(f"{path}: {len(csv_rows):,} trajectories; the limit is {MAX_TRAJECTORIES:,}.")

    columns = [_COLUMNS.get(normalize_identifier(name), "") for name in header]
    ids = {_normalize_condition(name): condition for name, condition in (ids_by_name or {}).items()}
    ids |= {condition: condition for condition in ids.values()}
    rows = [_parse_row(row, columns, ids) for row in csv_rows] if header else []
    if problems := list(_validate_columns(columns, needs_counts)) or list(_validate_rows(rows, needs_counts)):
        if len(problems) > _MAX_PROBLEMS:
            problems[_MAX_PROBLEMS:] = [f"{len(problems) - _MAX_PROBLEMS:,} more problems."]
        raise InputError(*(f"{path}: {problem}" for problem in problems))
    return header, rows


def _normalize_name(text: str) -> str:
    """Map `Mental illness` to `mental_illness`."""
    return "_".join(unicodedata.normalize("NFC", text).lower().split())


def _normalize_condition(text: str) -> str:
    """Map `Barrett's oesophagus.` to `barretts_oesophagus`."""
    words = re.findall(r"[^\W_]+", re.sub("['’]", "", unicodedata.normalize("NFKC", text).lower()))
    return "" if text in NULL_VALUES else "_".join(words)


def _parse_count(text: str) -> int | None:
    if match := _COUNT_PATTERN.fullmatch(text):
        return int(re.sub(r"\D", "", match[1]))
    # R writes 100000 as 1e+05.
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?0?\d", text) and float(text).is_integer():
        return int(float(text))
    return None


def _parse_row(row: CsvRow, columns: Sequence[str], ids: Mapping[str, str]) -> TrajectoryRow:
    values = dict(zip(columns, row.cells, strict=True))
    names = [_normalize_condition(values.get(column, "")) for column in CONDITION_COLUMNS]
    while len(names) > 3 and not names[-1]:
        names.pop()
    return TrajectoryRow(
        line=row.line,
        cells=row.cells,
        stratum=_normalize_name(values["stratum"]) if "stratum" in values else None,
        conditions=tuple(ids.get(name, name) for name in names),
        n_patients=_parse_count(values.get("n_patients", "")),
    )


def _validate_columns(columns: list[str], needs_counts: bool) -> Iterator[str]:
    required = [*CONDITION_COLUMNS[:3], *(["stratum", "n_patients"] if needs_counts else [])]
    if missing := [name for name in required if name not in columns]:
        yield f"missing column {', '.join(missing)}; expected a header with {', '.join(required)}."
    yield from (f"duplicate column {name}." for name in _COLUMNS.values() if columns.count(name) > 1)
    if "condition_6" in columns:
        yield "unexpected column condition_6; a trajectory has at most 5 conditions."


def _validate_rows(rows: list[TrajectoryRow], needs_counts: bool) -> Iterator[str]:
    first_lines: dict[tuple[str | None, tuple[str, ...]], int] = {}
    for row in rows:
        first_line = first_lines.setdefault((row.stratum, row.conditions), row.line)
        if "" in row.conditions:
            yield f"line {row.line}: condition_{row.conditions.index('') + 1} is empty."
        elif row.stratum == "":
            yield f"line {row.line}: stratum is empty."
        elif len(set(row.conditions)) < len(row.conditions):
            yield f"line {row.line}: duplicate condition within the trajectory."
        elif first_line != row.line:
            yield f"line {row.line}: duplicate of the trajectory on line {first_line}."
        elif needs_counts and row.n_patients is None:
            yield f"line {row.line}: n_patients must be an integer, such as 1000."
