"""Reads every source of a study's layout, and refuses those that staging would misread."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from mltc.config import Study
from mltc.config.inputs import SourceMapping
from mltc.errors import InputError
from mltc.load import profiling
from mltc.load.column_mapping import (
    ColumnSpecs,
    describe_missing_columns,
    get_column_specs,
    get_custom_columns,
    get_grouping_columns,
)
from mltc.load.layouts import EVENT_TABLES, LAYOUTS, ColumnSpec
from mltc.load.parts import Part, PartReader
from mltc.load.raw_tables import Extract, RawTable, render_typed_rows
from mltc.load.sources import LOOKUP_SUFFIX, Source, find_sources, get_data_path, get_marker_paths


@dataclass(frozen=True)
class ExtractReader:
    connection: DuckDBPyConnection
    copy_directory: Path
    model_relations: Mapping[str, str]

    def read_extract(self, study: Study) -> Extract:
        sources, problems = find_sources(study)
        if problems := problems or list(_find_missing_tables(study, sources)):
            raise InputError(*problems)
        tables: dict[str, RawTable] = {}
        for name in LAYOUTS[study.layout]:
            try:
                tables |= self._read_table(study, name, sources)
            except InputError as error:
                problems.append(f"{name}: {error}")
        if problems:
            raise InputError(*problems)
        markers = get_marker_paths(source for found in sources.values() for source in found)
        is_synthetic = study.synthetic or (bool(markers) and all(marker.exists() for marker in markers))
        extract = Extract(study, tables, profiling.choose_key_styles(self.connection, tables), is_synthetic)
        for table in tables.values():
            table.blank_columns = profiling.find_blank_columns(
                table, render_typed_rows(extract, table), lambda query: self.connection.execute(query).fetchall()
            )
        _validate_grouping_columns(extract)
        return extract

    def _read_table(self, study: Study, name: str, sources: dict[str, list[Source]]) -> dict[str, RawTable]:
        """The table, and its mapping's lookup if it has one."""
        layout = LAYOUTS[study.layout]
        spec, mapping = layout[name], study.get_mapping(name)
        specs = get_column_specs(study, name, sources.keys() & layout.keys())
        tables = {}
        if name in sources and (lookup := mapping.lookup):
            lookup_name = name + LOOKUP_SUFFIX
            lookup_specs = {column: specs.pop(column) for column in lookup.columns}
            for index, (own_key, lookup_key) in enumerate(lookup.key.items()):
                specs[f"lookup_key_{index}"] = ColumnSpec(type="key", names=(own_key,))
                lookup_specs[f"lookup_key_{index}"] = ColumnSpec(type="key", names=(lookup_key,))
            parts = self._read_parts(study, lookup_name, lookup_specs, lookup, sources[lookup_name])
            lookup_mapping = mapping.model_copy(update={"date_format": lookup.date_format})
            tables[lookup_name] = RawTable(lookup_name, lookup_specs, lookup_mapping, parts)
        parts = self._read_parts(study, name, specs, mapping, sources.get(name, []))
        tables[name] = RawTable(spec.input_table, specs, mapping, parts)

        for part in parts:
            columns = part.fields.keys() | (mapping.lookup.columns if mapping.lookup else ())
            if spec.requires_one_of and columns.isdisjoint(spec.requires_one_of):
                names = [(*specs[column].names, column)[0] for column in spec.requires_one_of]
                raise InputError(f"{part.source.name}: {describe_missing_columns(' or '.join(names))}")
        for table in tables.values():
            if not (spec.is_day_first or table.mapping.date_format or study.date_format):
                profiling.validate_date_order(self.connection, table)
        return tables

    def _read_parts(
        self, study: Study, name: str, specs: ColumnSpecs, mapping: SourceMapping, sources: list[Source]
    ) -> list[Part]:
        encoding = mapping.encoding or study.encoding
        reader = PartReader(self.connection, specs, encoding, mapping.header, self.model_relations)
        parts = []
        for index, source in enumerate(sources):
            parts.append(part := reader.read_part(source, self.copy_directory / f"{name}_{index}.parquet"))
            _validate_partitions(study, part, specs)
        return parts


def _find_missing_tables(study: Study, sources: dict[str, list[Source]]) -> Iterator[str]:
    layout = LAYOUTS[study.layout]

    def describe_missing(*tables: str) -> str:
        return f"{get_data_path(study)} has no table {' or '.join(layout[table].names[0] for table in tables)}"

    advice = f"Check `layout` (it is {study.layout}), or give the table's `source` under `tables`."
    for alternatives in (["patients"], [table for table, spec in layout.items() if spec.input_table in EVENT_TABLES]):
        if sources.keys().isdisjoint(alternatives):
            yield f"{describe_missing(*alternatives)}. {advice}"
    for table, spec in layout.items():
        for required in spec.requires:
            if table in sources and required not in sources:
                yield f"{describe_missing(required)}, which {table} must be joined to."


def _validate_partitions(study: Study, part: Part, specs: ColumnSpecs) -> None:
    """Spark moves a partition column out of the files, into directory names such as `code_system=icd10`."""
    directories = set(part.source.path.parents) - {get_data_path(study), *get_data_path(study).parents}
    partition_keys = [directory.name.partition("=")[0] for directory in directories if "=" in directory.name]
    for column, spec in specs.items():
        if column not in part.fields and spec.find_indexes(partition_keys):
            raise InputError(
                f"{part.source.name}: partitioned by {spec.names[0]}. Export it with that column in the files."
            )


def _validate_grouping_columns(extract: Extract) -> None:
    keys = get_custom_columns(extract.study)
    found = {column for table in extract.tables.values() for column in table.provided_columns}
    if blank := [name for name in get_grouping_columns(extract.study) if keys.get(name, name) not in found]:
        raise InputError(
            f"patients: {blank[0]} is absent or blank in every row. Remove it from `stratify_by` and `adjust_for`."
        )
