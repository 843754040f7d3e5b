"""The raw tables of each layout, as declared in models/staging/<layout>/layout.toml."""

import re
import tomllib
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from mltc.config.inputs import LAYOUT_FILES
from mltc.csv_reader import normalize_identifier

EVENT_TABLES = ("gp_events", "hospital_diagnoses", "condition_events")
INPUT_TABLES = ("patients", *EVENT_TABLES, "registrations", "hospital_stays", "deaths", "residences", "ethnicities")

type DateType = Literal["date", "birth_date", "period_start"]
# Tables join on a `key`, or on a `label`, which has few distinct values. A `code` is passed on as written.
type ColumnType = DateType | Literal["patient_id", "key", "label", "integer", "text", "code", "code_system", "filter"]


class _Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ColumnSpec(_Spec):
    type: ColumnType
    names: tuple[str, ...] = ()
    """Alternatives, of which the first found is read. With none, the column is read only if a study maps it."""
    is_optional: bool = False
    is_wide: bool = False
    """The names are glob patterns, and every matching column gives a record."""
    provides: str | None = None
    """The input-layer column that staging derives from this one, if that has another name."""
    default: str | None = None
    """For a `code_system`: the system of rows that name none."""
    values: tuple[str, ...] = ()
    """For a `filter`: rows with any other value are rejected as `problem`."""
    values_setting: str | None = None
    """For a `filter`: the study setting that holds its `values`."""
    problem: str = "filtered_out"

    @property
    def is_date(self) -> bool:
        return self.type in ("date", "birth_date", "period_start")

    @property
    def is_required(self) -> bool:
        return bool(self.names) and not self.is_optional

    def find_indexes(self, header: Sequence[str]) -> list[int]:
        matches = [[index for index, found in enumerate(header) if self._matches(found, name)] for name in self.names]
        if self.is_wide:
            return sorted(set().union(*matches)) if all(matches) else []
        return next(filter(None, matches), [])

    def _matches(self, found: str, name: str) -> bool:
        if self.is_wide and set(name) & set("*?["):
            return fnmatch(found.strip().casefold(), name.casefold())
        return normalize_identifier(found) == normalize_identifier(name)


class RawTableSpec(_Spec):
    names: tuple[str, ...]
    """Alternatives, of which the first found is read."""
    columns: dict[str, ColumnSpec]
    """By the name that a study's mapping uses."""
    input_table: str
    """The input-layer table that the rows become. Any other name marks a lookup table."""
    pattern: str = "{name}"
    """A regular expression for the file's stem, in lower case and without punctuation."""
    is_split: bool = False
    """Every matching file, in subdirectories too, is a part of the table."""
    is_day_first: bool = False
    """The source documents day-first dates, so their order is not checked."""
    default_source: str | None = None
    """An earlier table whose files also hold this one, unless a study gives it a `source`."""
    records_per_row: int = 1
    """The number of staged rows for each raw row."""
    requires: tuple[str, ...] = ()
    """Raw tables without which this one cannot be staged."""
    requires_one_of: tuple[str, ...] = ()
    """Optional columns of which at least one must be present."""

    def matches_name(self, stem: str, name: str) -> bool:
        pattern = self.pattern.replace("{name}", normalize_identifier(name))
        return bool(re.fullmatch(pattern, normalize_identifier(stem)))

    def get_raw_name(self, column: str) -> str:
        """The column's name in the raw table: the source's first name for it, in lower case."""
        return re.sub(r"\W", "_", (*self.columns[column].names, column)[0].lower())


def _read_layout(path: Path) -> dict[str, RawTableSpec]:
    """`defaults` apply to the file's own tables; `include` names files of tables that several layouts share."""
    layout = tomllib.loads(path.read_text(encoding="utf-8"))
    tables = {
        name: RawTableSpec.model_validate({"input_table": name} | layout.get("defaults", {}) | table)
        for name, table in layout["tables"].items()
    }
    for included in layout.get("include", []):
        tables |= _read_layout(path.parent / included)
    return tables


LAYOUTS = {name: _read_layout(path) for name, path in LAYOUT_FILES.items()}
