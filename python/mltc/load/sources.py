"""Finds the files, DuckDB tables or host models that hold each raw table."""

import glob
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatch
from pathlib import Path

import duckdb

from mltc.config import Study
from mltc.config.inputs import SourceMapping
from mltc.csv_reader import normalize_identifier
from mltc.errors import InputError
from mltc.load.layouts import LAYOUTS, RawTableSpec

SYNTHETIC_MARKER = "SYNTHETIC.txt"
LOOKUP_SUFFIX = "_lookup"
_EXTENSION = re.compile(r"(\.(csv|tsv|txt|tab|del|psv)(\.gz)?|(\.snappy|\.zstd)?\.(parquet|pq))$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """A file, a directory of files, the `table` (schema, name) of a DuckDB file, or a host project's `model`."""

    path: Path
    table: tuple[str, str] | None = None
    is_view: bool = False
    model: str | None = None

    @property
    def name(self) -> str:
        return self.model or (".".join(self.table) if self.table else self.path.name)

    @property
    def stem(self) -> str:
        return self.table[1] if self.table else _EXTENSION.sub("", self.path.name)


def get_data_path(study: Study) -> Path:
    path = (study.study_folder / Path(study.data or "").expanduser()).resolve()
    if not path.exists():
        raise InputError(f"`data` names {path}, which does not exist. Paths are relative to the study file.")
    return path


def get_marker_paths(sources: Iterable[Source]) -> set[Path]:
    """The files that, if they exist, mark these sources as synthetic."""
    return {source.path.with_name(SYNTHETIC_MARKER) for source in sources if not source.model}


def list_sources(study: Study) -> list[Source]:
    """The entries of the `data` directory, or the tables of the `data` file."""
    if study.data is None and any(mapping.model for mapping in study.tables.values()):
        return []
    data = get_data_path(study)
    return _list_database_tables(data) if data.is_file() else _list_directory(data)


def find_sources(study: Study) -> tuple[dict[str, list[Source]], list[str]]:
    """The sources of each table found, a mapping's lookup as `<table>_lookup`, and the problems with the rest."""
    layout, available = LAYOUTS[study.layout], list_sources(study)
    problems = [
        f"`tables` has `{name}`, but the tables of the {study.layout} layout are {', '.join(layout)}."
        for name in study.tables
        if name not in layout
    ]
    found: dict[str, list[Source]] = {}
    for table, spec in layout.items():
        mapping = study.get_mapping(table)
        if mapping.ignore:
            continue
        try:
            sources = _find_mapped_sources(study, mapping, available) or found.get(spec.default_source or "")
            if sources := sources or _find_named_sources(spec, available):
                found[table] = sources
            elif table in study.tables:
                raise InputError("no file has this table's name. Give its `source` under `tables`.")
            if mapping.lookup:
                found[table + LOOKUP_SUFFIX] = _find_mapped_sources(study, mapping.lookup, available)
        except InputError as error:
            problems.append(f"{table}: {error}")
    if "patients" not in found and "patients" not in study.tables:
        problems += _suggest_layouts(study, available)
    return found, problems or list(_find_unmapped_sources(study, found, available))


def list_parts(sources: Iterable[Source]) -> list[Source]:
    """The sources, with each directory replaced by the files under it."""
    parts = []
    for source in sources:
        if source.table or not source.path.is_dir():
            parts.append(source)
        elif files := list_parts(_list_directory(source.path)):
            parts += files
        else:
            raise InputError(f"the directory {source.path} is empty.")
    return list(dict.fromkeys(parts))


def _list_directory(directory: Path) -> list[Source]:
    """Omits hidden files, Office lock files and Spark metadata files."""
    return [Source(path) for path in sorted(directory.iterdir()) if not path.name.startswith((".", "~$", "_"))]


def _list_database_tables(database: Path) -> list[Source]:
    with database.open("rb") as file:
        if file.read(12)[8:] != b"DUCK":
            raise InputError(f"`data` must be a directory or a DuckDB file, and {database} is neither.")
    query = "select (table_schema, table_name), table_type = 'VIEW' from information_schema.tables order by all"
    try:
        with duckdb.connect(database, read_only=True) as connection:
            return [Source(database, table, is_view) for table, is_view in connection.sql(query).fetchall()]
    except duckdb.Error:
        raise InputError(f"Cannot open {database}: it is corrupt, or open in another program.") from None


def _find_mapped_sources(study: Study, mapping: SourceMapping, available: list[Source]) -> list[Source]:
    if mapping.model:
        return [Source(study.study_folder, model=mapping.model)]
    data, sources = get_data_path(study), []
    for pattern in mapping.source or []:
        if data.is_file():
            names = {source: (source.name.casefold(), source.stem.casefold()) for source in available}
            matches = [source for source in names if any(fnmatch(name, pattern.casefold()) for name in names[source])]
        else:
            expanded = glob.glob(pattern, root_dir=data, recursive=True)  # noqa: PTH207 (it takes absolute patterns)
            paths = [pattern] if (data / pattern).exists() else sorted(expanded)
            matches = [Source((data / path).resolve()) for path in paths]
        if not matches:
            raise InputError(f"nothing in {data} matches `{pattern}`.")
        sources += matches
    return list_parts(sources)


def _find_named_sources(spec: RawTableSpec, available: list[Source]) -> list[Source]:
    if spec.is_split:
        directories = [source.path for source in available if source.path.is_dir()]
        available = available + [source for directory in directories for source in _list_directory(directory)]
    for name in spec.names:
        sources = [source for source in available if spec.matches_name(source.stem, name)]
        if len(sources) > 1 and not spec.is_split:
            names = " and ".join(source.name for source in sources)
            raise InputError(f"{names} could each be this table. Choose its `source` under `tables`.")
        if sources:
            return list_parts(sources)
    return []


def _suggest_layouts(study: Study, available: list[Source]) -> list[str]:
    layouts = {
        layout: source.name
        for layout, tables in LAYOUTS.items()
        for source in available
        if layout != study.layout
        and any(tables["patients"].matches_name(source.stem, name) for name in tables["patients"].names)
    }
    return [
        f"{name} is a table of the {layout} layout, but `layout` is {study.layout}. "
        f"Set `layout: {layout}`, or name the file in `tables.patients.source`."
        for layout, name in layouts.items()
    ]


def _find_unmapped_sources(study: Study, found: dict[str, list[Source]], available: list[Source]) -> Iterator[str]:
    """Skipping a misnamed table, or a table's second file, would silently change the results."""
    layout = LAYOUTS[study.layout]
    used = {source for sources in found.values() for source in sources}
    used_directories = {directory for source in used for directory in source.path.parents}
    unused = {
        normalize_identifier(source.stem): source
        for source in available
        if source not in used
        and source.path not in used_directories
        and not any(spec.matches_name(source.stem, name) for spec in layout.values() for name in spec.names)
    }
    for table, spec in layout.items():
        name = normalize_identifier(spec.names[0])
        similar = [stem for stem in unused if re.fullmatch(f"{name}(part)?[0-9]+", stem)]
        if table not in found:
            similar += [stem for stem in unused if name in stem] + get_close_matches(name, unused, cutoff=0.85)
        if similar and table not in study.tables:
            yield (
                f"{table}: {unused[similar[0]].name} looks like this table but would not be read. Name its CSV "
                f"or Parquet files in `tables.{table}.source`, or set `tables.{table}` to `ignore`."
            )
