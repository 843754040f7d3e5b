"""Finds an extract's tables, and loads them as the typed raw tables that staging selects from."""

import shutil
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

import duckdb

from mltc.config import Study
from mltc.errors import InputError
from mltc.load.connection import connect, describe_read_error
from mltc.load.extract import ExtractReader
from mltc.load.filtered.inventory import find_exported_sources, read_filtered_extract
from mltc.load.raw_tables import Extract
from mltc.load.sources import Source, find_sources, get_marker_paths, list_parts


def load_extract(
    study: Study,
    scratch: Path,
    session: duckdb.DuckDBPyConnection | None = None,
    model_relations: Mapping[str, str] | None = None,
) -> Extract:
    """Writes working copies to `scratch/inputs`, first removing any that a killed run left.

    `model_relations` gives the relation of each host model, which `session` must be able to read.
    """
    copy_directory = scratch / "inputs"
    shutil.rmtree(copy_directory, ignore_errors=True)
    try:
        copy_directory.mkdir(mode=0o700)
        with nullcontext(session) if session else connect(study, copy_directory) as connection:
            reader = ExtractReader(connection, copy_directory, model_relations or {})
            if study.is_demo:
                return reader.read_extract(_write_demo_extract(study, copy_directory))
            if exported := find_exported_sources(study):
                return read_filtered_extract(reader, study, exported)
            return reader.read_extract(study)
    except (OSError, duckdb.Error) as error:
        raise InputError(f"The data could not be read: {describe_read_error(error)}") from None


def list_input_paths(study: Study) -> list[Path]:
    """Every file that the study would read, found without reading a record."""
    sources = _list_study_sources(study)
    paths = {source.path.with_name(source.path.name + suffix) for source in sources for suffix in ("", ".wal")}
    return sorted(path for path in paths | get_marker_paths(sources) if path.is_file())


def has_view_source(study: Study) -> bool:
    """Whether the records can change while every input file stays the same."""
    return any(source.is_view for source in _list_study_sources(study))


def _list_study_sources(study: Study) -> list[Source]:
    if study.is_demo:
        return []
    found, _ = find_sources(study)
    sources = [source for sources in found.values() for source in sources if not source.model]
    return sources + list_parts(find_exported_sources(study).values())


def _write_demo_extract(study: Study, directory: Path) -> Study:
    from mltc.synthetic import write_extract

    write_extract(directory, layout="sail")
    return study.model_copy(update={"data": str(directory / "extract"), "layout": "sail", "synthetic": True})
