"""The tables and columns that the database is assumed to have. The script records those that it really had."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mltc.config import Study
from mltc.csv_reader import normalize_identifier
from mltc.errors import InputError, SettingError
from mltc.load.column_mapping import get_column_specs
from mltc.load.filtered.exports import TableExport, plan_export
from mltc.load.layouts import EVENT_TABLES, LAYOUTS
from mltc.load.sources import Source

_MAX_NAME_BYTES = {"db2": 128, "postgres": 63}
# Assumed to be absent unless a mapping or --with names them.
_RARE_TABLES = {"condition_events"}
_RARE_COLUMNS = {"birth_year", "birth_month", "birth_day", "code_system", "record_date"}
_RARE_COLUMNS_BY_TABLE = {("standard", "patients"): "death_date", ("sail", "appointment_diagnoses"): "code"}


@dataclass(frozen=True, kw_only=True)
class Database:
    dialect: Literal["db2", "postgres"]
    schema: str | None = None
    prefix: str = ""
    refreshes: dict[str, str] = field(default_factory=dict)
    """Dates by dataset, or by "" for all."""
    views: dict[str, str] = field(default_factory=dict)
    present: tuple[str, ...] = ()
    """Each is `table` or `table.column`, as in `absent`."""
    absent: tuple[str, ...] = ()
    key_suffix: str = "PE"
    keeps_case: bool = False

    def fold_name(self, name: str) -> str:
        """The name as the catalog stores it, for a table or column that was created without quotes."""
        limit = _MAX_NAME_BYTES[self.dialect]
        if not name.strip() or not name.isprintable() or len(name.encode()) > limit:
            raise SettingError(f"{name!r} cannot be a name in the database; expected 1 to {limit} bytes on one line.")
        if self.keeps_case or not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name):
            return name
        return name.upper() if self.dialect == "db2" else name.lower()

    def get_view_name(self, study: Study, table: str) -> list[str]:
        """The schema, if one is given, and the name."""
        schema, name = self.schema, self.views.get(table) or _get_source_name(study, table)
        if not name:
            name = LAYOUTS[study.layout][table].names[0]
            if name.startswith("RRDA_"):
                # SAIL keeps derived tables in the project's work schema, with no refresh date.
                schema = schema and re.sub(r"(?i)^(SAIL)(?=\d+V$)", r"\1W", schema)
            else:
                refresh = self.refreshes.get(_get_dataset(name)) or self.refreshes.get("")
                name = self.prefix + name + (f"_{refresh}" if refresh else "")
        parts = [schema, name] if schema and "." not in name else name.split(".", 1)
        return list(map(self.fold_name, parts))

    def plan_exports(self, study: Study) -> dict[str, TableExport]:
        tables = [
            table
            for table in LAYOUTS[study.layout]
            if not (study.get_mapping(table).ignore or table in self.absent)
            and (table not in _RARE_TABLES or table in (*study.tables, *self.views, *self.present))
        ]
        self._validate_tables(study, tables)
        exports = {}
        for table in tables:
            try:
                exports[table] = plan_export(study, table, tables, self._assume_header(study, table, tables))
            except InputError as error:
                raise SettingError(f"{table}: {error}") from None
        return exports

    def _validate_tables(self, study: Study, tables: list[str]) -> None:
        layout = LAYOUTS[study.layout]
        named = {*self.views, *study.tables, *(name.partition(".")[0] for name in (*self.present, *self.absent))}
        if unknown := named - layout.keys():
            raise SettingError(f"`{min(unknown)}` is not one of the {study.layout} tables: {', '.join(layout)}.")
        datasets = sorted({_get_dataset(spec.names[0]) for spec in layout.values()})
        if unknown := self.refreshes.keys() - {"", *datasets}:
            raise SettingError(f"--refresh has `{min(unknown)}`; expected one of {', '.join(datasets)}.")
        if "patients" not in tables or not any(layout[table].input_table in EVENT_TABLES for table in tables):
            raise SettingError("A study requires patients and at least one table of events.")
        for table in tables:
            if missing := set(layout[table].requires) - set(tables):
                raise SettingError(f"{table} requires {min(missing)}. Keep both, or leave out both.")

    def _assume_header(self, study: Study, table: str, tables: list[str]) -> list[str]:
        specs = get_column_specs(study, table, tables)
        present, absent = (
            [name.partition(".")[2] for name in names if name.startswith(f"{table}.")]
            for names in (self.present, self.absent)
        )
        for name in (*present, *absent):
            if not any(spec.find_indexes([name]) for spec in specs.values()):
                raise InputError(f"the study reads no column named {name}. Map it in the study's `tables`.")
        rare_columns = {*_RARE_COLUMNS, _RARE_COLUMNS_BY_TABLE.get((study.layout, table))}
        if study.get_mapping(table).columns.get("birth_year"):
            rare_columns.add("birth_date")
        has_data_flag = "INCLNONSAIL" in self.get_view_name(study, table)[-1].upper()
        header = []
        for column, spec in specs.items():
            names = [name for name in spec.names if normalize_identifier(name) not in map(normalize_identifier, absent)]
            is_rare = column in rare_columns or (spec.problem == "practice_without_data" and not has_data_flag)
            if spec.is_wide:
                if set("".join(names)) & set("*?["):
                    raise InputError("a pattern cannot be matched without the data. List the `code` columns by name.")
                header += names
            elif (spec.is_required or not is_rare) and not spec.find_indexes(present):
                header += sorted(names, key=lambda name: not name.endswith(f"_{self.key_suffix}"))[:1]
        return [self.fold_name(name) for name in {normalize_identifier(n): n for n in header + present}.values()]


def _get_source_name(study: Study, table: str) -> str | None:
    match study.get_mapping(table).source:
        case None:
            return None
        case [name] if not set(name) & set("*?[/\\"):
            return Source(Path(name)).stem
    raise SettingError(f"{table}: its `source` is not a table name. Give one with --table {table}=NAME.")


def _get_dataset(name: str) -> str:
    return name.split("_")[0].upper()
