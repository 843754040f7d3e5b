"""The DuckDB connection that inspects and copies an extract outside dbt."""

from pathlib import Path

import duckdb

from mltc.config import Study
from mltc.resource_errors import classify_resource_error


def connect(study: Study, scratch: Path) -> duckdb.DuckDBPyConnection:
    limits = {name: value for name in ("memory_limit", "threads") if (value := getattr(study, name))}
    config = {"autoinstall_known_extensions": False, "preserve_insertion_order": False}
    return duckdb.connect(config=config | {"temp_directory": str(scratch / "spill")} | limits)


def describe_read_error(error: OSError | duckdb.Error) -> str:
    """Never DuckDB's own message, which may quote a row."""
    if cause := classify_resource_error(str(error)):
        return cause
    if isinstance(error, OSError):
        return f"{error.strerror or error}."
    if "not valid UTF8" in str(error):
        return "it holds text that is not UTF-8. Export it again as UTF-8."
    return f"it is truncated or corrupt ({type(error).__name__})."
