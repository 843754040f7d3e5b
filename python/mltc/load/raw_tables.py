"""The typed raw tables that staging selects from. Each is a view over its sources, so no record is copied."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from duckdb import DuckDBPyConnection

from mltc.config import Study
from mltc.config.inputs import TableMapping
from mltc.load import value_parsing
from mltc.load.column_mapping import ColumnSpecs, get_custom_columns
from mltc.load.date_parsing import classify_date, parse_date, validate_date
from mltc.load.dialects import DUCKDB, DuckDbDialect, render_parquet_scan
from mltc.load.layouts import LAYOUTS
from mltc.load.parts import Field, Part
from mltc.load.sources import LOOKUP_SUFFIX
from mltc.load.value_parsing import NULL_TEXT, KeyStyle, Value

# The FROM items that together scan some parts with identical fields.
type ScanRenderer = Callable[[list[Part]], list[str]]


@dataclass
class RawTable:
    input_table: str
    specs: ColumnSpecs
    mapping: TableMapping
    parts: list[Part]
    """Empty if the table was not found."""
    blank_columns: list[str] = field(default_factory=list)

    @property
    def found_columns(self) -> list[str]:
        return sorted({column for part in self.parts for column in part.fields} - {*self.blank_columns})

    @property
    def provided_columns(self) -> list[str]:
        """`found_columns`, by the names of the input-layer columns that they become."""
        return sorted({self.specs[column].provides or column for column in self.found_columns})


@dataclass
class Extract:
    study: Study
    tables: dict[str, RawTable]
    """Every table of the layout, and each mapping's lookup as `<table>_lookup`."""
    key_styles: dict[str, KeyStyle]
    is_synthetic: bool
    filtered_by: str | None = None


def create_raw_views(connection: DuckDBPyConnection, extract: Extract) -> None:
    """In an in-memory database: a view in the warehouse would outlive the files that it reads."""
    connection.execute("attach if not exists ':memory:' as mltc_raw")
    for name in LAYOUTS[extract.study.layout]:
        connection.execute(f"create or replace view mltc_raw.{name} as {render_raw_table(extract, name)}")


def render_duckdb_scans(parts: list[Part]) -> list[str]:
    paths = [part.parquet for part in parts if part.parquet]
    return [render_parquet_scan(paths)] if paths else [part.relation for part in parts]


def render_raw_table(
    extract: Extract, name: str, dialect: DuckDbDialect = DUCKDB, render_scans: ScanRenderer = render_duckdb_scans
) -> str:
    """A query for every column that the layout declares, `<date>_problem` for each date, and `problem`."""
    study, table, spec = extract.study, extract.tables[name], LAYOUTS[extract.study.layout][name]
    columns = []
    for column, column_spec in spec.columns.items():
        if column_spec.type != "filter":
            suffixes = ("", "_problem") if column_spec.is_date else ("",)
            columns += [f"{column}{suffix} as {spec.get_raw_name(column)}{suffix}" for suffix in suffixes]
    if name == "patients":
        columns += [
            "original_patient_id",
            f"{_render_group_label(study, study.stratify_by, dialect)} as custom_stratum",
            f"{_render_group_label(study, study.adjust_for, dialect)} as covariate_values",
        ]

    rows = f"({render_typed_rows(extract, table, dialect, render_scans)}) as typed_rows"
    problems = []
    if lookup := extract.tables.get(name + LOOKUP_SUFFIX):
        keys = ", ".join(column for column in lookup.specs if column in table.specs)
        rows += f" left join ({_render_lookup(extract, table, lookup, dialect, render_scans)}) as lookup using ({keys})"
        problems += ["when has_conflict is null then 'no_lookup_row'", "when has_conflict then 'conflicting_rows'"]
    if "patient_id" in spec.columns:
        problems.append("when patient_id is null then if(original_patient_id is null, 'no_id', 'unreadable_id')")
    problems += [
        f"when not coalesce({column}, false) then '{column_spec.problem}'"
        for column, column_spec in table.specs.items()
        if column_spec.type == "filter" and (column_spec.is_required or column in table.found_columns)
    ]
    problem = f"case {' '.join(problems)} end" if problems else NULL_TEXT
    return f"select {', '.join(columns)}, {problem} as problem from {rows}"


def render_typed_rows(
    extract: Extract, table: RawTable, dialect: DuckDbDialect = DUCKDB, render_scans: ScanRenderer = render_duckdb_scans
) -> str:
    """A query for the table's own columns, named by the keys of its specs."""
    groups: dict[str, list[Part]] = {}
    for part in table.parts:
        groups.setdefault(repr(part.fields), []).append(part)
    scans = [(parts[0].fields, f"{scan} as source_rows") for parts in groups.values() for scan in render_scans(parts)]
    selects = [
        f"select {', '.join(_parse_columns(extract, table, fields, dialect))} from {scan}"
        for fields, scan in scans or [({}, "(select 1 as absent) as source_rows where false")]
    ]
    has_format = bool(table.mapping.date_format or extract.study.date_format)
    # In a register of deaths, a placeholder marks a living patient, whereas a blank is a lost date.
    placeholder_problem = "'placeholder_date'" if table.input_table == "deaths" else "null"
    columns = ["original_patient_id"] if "patient_id" in table.specs else []
    for column, spec in table.specs.items():
        if spec.is_date:
            problem = classify_date(dialect, f"parsed.{column}", f"{column}_text", has_format, placeholder_problem)
            columns += [f"{validate_date(f'parsed.{column}', spec.type)} as {column}", f"{problem} as {column}_problem"]
        else:
            columns.append(column)
    return f"select {', '.join(columns)} from ({' union all '.join(selects)}) as parsed"


def _parse_columns(
    extract: Extract, table: RawTable, fields: dict[str, tuple[Field, ...]], dialect: DuckDbDialect
) -> Iterator[str]:
    study, mapping = extract.study, table.mapping
    for column, spec in table.specs.items():
        value = _get_value(table, column, fields.get(column, ()), dialect)
        match spec.type:
            case "patient_id" | "key":
                sql = value_parsing.parse_key(value, extract.key_styles[column])
            case "date" | "birth_date" | "period_start":
                # No patient is born after the study ends, but other records may be dated some years later.
                max_year = study.study_end.year + (0 if spec.type == "birth_date" else 20)
                sql = parse_date(value, mapping.date_format or study.date_format, max_year)
                yield f"{NULL_TEXT if value.family in ('date', 'instant') else value.text} as {column}_text"
            case "integer" if column == "birth_year":
                sql = value_parsing.parse_year(value, mapping.birth_year_offset)
            case "integer":
                sql = value_parsing.parse_integer(value)
            case "label":
                sql = value_parsing.parse_label(value)
            case "text":
                sql = value_parsing.parse_text(value)
            case "code":
                sql = value.untrimmed_text
            case "code_system":
                sql = value_parsing.parse_code_system(value, mapping.code_system or spec.default)
            case "filter" if value.family == "absent":
                # An optional filter passes every row of a part that lacks its column.
                sql = "true"
            case "filter":
                sql = value_parsing.match_values(value, spec.values)
        yield f"{sql} as {column}"
        if column == "patient_id":
            yield f"{value.sql if extract.key_styles[column] == 'integer' else value.text} as original_patient_id"


def _get_value(table: RawTable, column: str, fields: tuple[Field, ...], dialect: DuckDbDialect) -> Value:
    # Qualified, so that a source column is never mistaken for the output column of the same name.
    values = [Value(f"source_rows.{dialect.quote_identifier(each.name)}", each.family, dialect) for each in fields]
    if meanings := table.mapping.values.get(column):
        if table.specs[column].type not in ("code", "key", "patient_id"):
            meanings = value_parsing.expand_spellings(meanings)
        values = [value.map_values(meanings) for value in values]
    if len(values) > 1:
        # Wide diagnosis columns give a record each. HES writes `-` in the empty ones.
        texts = ", ".join(f"nullif({value.text}, '-')" for value in values)
        return Value(dialect.unnest_template.format(texts), "text", dialect)
    return values[0] if values else Value(NULL_TEXT, "absent", dialect)


def _render_lookup(
    extract: Extract, table: RawTable, lookup: RawTable, dialect: DuckDbDialect, render_scans: ScanRenderer
) -> str:
    """One row per key, so that a repeated lookup row cannot multiply records."""
    keys = ", ".join(column for column in lookup.specs if column in table.specs)
    values = [column for column in lookup.specs if column not in table.specs]
    columns = values + [f"{column}_problem" for column in values if lookup.specs[column].is_date]
    columns += ["original_patient_id"] if "patient_id" in values else []
    return f"""
        select
            {keys},
            {", ".join(f"min(lookup_rows.{column}) as {column}" for column in columns)},
            {" or ".join(f"min(lookup_rows.{each}) is distinct from max(lookup_rows.{each})" for each in values)}
                as has_conflict
        from ({render_typed_rows(extract, lookup, dialect, render_scans)}) as lookup_rows
        group by {keys}
    """


def _render_group_label(study: Study, names: list[str], dialect: DuckDbDialect) -> str:
    """Such as `region_North_smoking_unknown`, from the custom columns among `names`."""
    keys = get_custom_columns(study)
    labels = [
        f"{dialect.quote_literal(f'{name}_')} || coalesce({keys[name]}, 'unknown')" for name in names if name in keys
    ]
    return " || '_' || ".join(labels) or NULL_TEXT
