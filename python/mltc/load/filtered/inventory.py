"""Finds and reads the files of a filtered extract."""

import csv
from dataclasses import replace
from pathlib import Path

from mltc.config import Study
from mltc.csv_reader import normalize_identifier
from mltc.errors import InputError
from mltc.load.extract import ExtractReader
from mltc.load.filtered.coverage import validate_extract_coverage
from mltc.load.filtered.extract_manifest import EXPORT_AGAIN, MANIFEST_COLUMNS, ExtractManifest
from mltc.load.layouts import LAYOUTS, ColumnSpec
from mltc.load.parts import PartReader
from mltc.load.raw_tables import Extract
from mltc.load.sources import SYNTHETIC_MARKER, Source, find_sources, list_sources

_MANIFEST = "extract"


def find_exported_sources(study: Study) -> dict[str, Source]:
    """The `mltc_<table>` files by table, the manifest included. Empty unless the extract is filtered."""
    if study.data_in_catalog:
        return {}
    tables = {normalize_identifier(f"mltc_{table}"): table for table in (_MANIFEST, *LAYOUTS[study.layout])}
    found: dict[str, Source] = {}
    for source in list_sources(study):
        if (table := tables.get(normalize_identifier(source.stem))) and found.setdefault(table, source) != source:
            raise InputError(f"{found[table].name} and {source.name} are the same table. Keep one.")
    return found


def read_filtered_extract(reader: ExtractReader, study: Study, exported: dict[str, Source]) -> Extract:
    if _MANIFEST not in exported:
        name = min(source.name for source in exported.values())
        raise InputError(f"{name} is part of a filtered extract, but its manifest, mltc_extract.csv, is missing.")
    manifest = _read_manifest(reader, exported[_MANIFEST])
    if (layout := "".join(manifest.get_details("study", "layout"))) != study.layout:
        raise InputError(f"The extract has the {layout} layout and the study has {study.layout}. {EXPORT_AGAIN}")
    study = _map_exported_tables(study, manifest, exported, reader.copy_directory)
    sources, problems = find_sources(study)
    if problems:
        raise InputError(*problems)
    validate_extract_coverage(study, manifest, sources.keys() & LAYOUTS[layout].keys())
    extract = reader.read_extract(study)
    # SQL editors often export only the rows that they have fetched.
    if problems := [
        f"{name}: the database exported {expected_count:,} rows and the file has {row_count:,}. "
        "It is truncated, modified, or from another export."
        for name, table in extract.tables.items()
        for expected_count in manifest.get_counts("rows", name)
        if table.parts and (row_count := sum(part.row_count for part in table.parts)) != expected_count
    ]:
        raise InputError(*problems)
    return replace(extract, filtered_by="patients and codes" if manifest.cohort else "codes")


def _read_manifest(reader: ExtractReader, source: Source) -> ExtractManifest:
    specs = {column: ColumnSpec(type="text", names=(column,)) for column in MANIFEST_COLUMNS}
    part_reader = PartReader(reader.connection, specs, "utf-8", MANIFEST_COLUMNS, {})
    part = part_reader.read_part(source, reader.copy_directory / "manifest.parquet")
    columns = ", ".join(f"coalesce(trim(\"{part.fields[column][0].name}\"::text), '')" for column in MANIFEST_COLUMNS)
    manifest = ExtractManifest(reader.connection.sql(f"select {columns} from {part.relation}").fetchall())
    if manifest.get_counts("rows", _MANIFEST) != [part.row_count]:
        raise InputError(f"{source.name} is truncated or modified. Copy or export it again.")
    return manifest


def _map_exported_tables(
    study: Study, manifest: ExtractManifest, exported: dict[str, Source], copy_directory: Path
) -> Study:
    """The study with the source, header and encoding of each exported table. Db2 writes no header rows."""
    tables = dict(study.tables)
    for table in LAYOUTS[study.layout]:
        mapping, header, source = study.get_mapping(table), manifest.get_header(table), exported.get(table)
        if mapping.ignore or not (header or source):
            continue
        if not source:
            raise InputError(f"{table}: mltc_{table}.csv is missing from the extract.")
        if not header:
            raise InputError(f"{table}: {source.name} is from another export. Move it.")
        name = source.name
        if source.path.is_file() and not source.path.stat().st_size:
            # The CSV reader refuses an empty file, so a table with no rows is read from a copy with a header.
            name = str(copy_directory.resolve() / name)
            with Path(name).open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerow(header)
        tables[table] = mapping.model_copy(update={"source": [name], "header": header, "encoding": "utf-8"})
    is_synthetic = study.synthetic or exported[_MANIFEST].path.with_name(SYNTHETIC_MARKER).exists()
    return study.model_copy(update={"tables": tables, "synthetic": is_synthetic})
