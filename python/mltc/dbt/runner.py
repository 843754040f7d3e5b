"""Invokes dbt in this process, which then holds the warehouse open until it exits."""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from mltc.config import Study
from mltc.dbt.events import EventListener
from mltc.errors import merge_errors
from mltc.paths import PROJECT, get_scratch_directory, hash_dbt_project

_DUCKDB_PROFILE = ["--profiles-dir", str(PROJECT), "--profile", "mltc", "--target", "duckdb"]
# Unit tests check the code, not the study.
_WITHOUT_UNIT_TESTS = ["--exclude-resource-type", "unit_test"]


class Invocation(NamedTuple):
    result: Any
    statement_rows: list[list[list[str]]]


def invoke_dbt(arguments: Sequence[str], scratch_directory: Path, manifest: Any = None) -> Invocation:
    """Run a dbt command on this project. Raises the causes of a failure as one StudyError."""
    from dbt.cli.main import dbtRunner

    options = ["--project-dir", str(PROJECT), "--no-write-json", "--no-send-anonymous-usage-stats"]
    options += ["--log-path", str(scratch_directory), "--log-level", "none", "--log-level-file", "none"]
    if "--target-path" not in arguments:
        options += ["--target-path", str(scratch_directory / "target")]
    listener = EventListener()
    outcome = dbtRunner(manifest, [listener]).invoke([*arguments, *options])
    if isinstance(outcome.exception, KeyboardInterrupt):
        raise KeyboardInterrupt
    if not outcome.success:
        raise merge_errors(list(listener.list_errors(outcome)))
    return Invocation(outcome.result, listener.statement_rows)


def execute_statements(
    statements: Sequence[str], options: Sequence[str], scratch_directory: Path, manifest: Any
) -> list[list[list[str]]]:
    """Run SQL on the target that `options` name, and return each statement's rows as text."""
    macro_arguments = json.dumps({"statements": statements}, ensure_ascii=False)
    arguments = ["run-operation", "execute_statements", "--args", macro_arguments, *options]
    return invoke_dbt(arguments, scratch_directory, manifest).statement_rows


def select_by_name(names: Collection[str]) -> list[str]:
    """Return the options that select exactly the models and tests `names`."""
    return ["--indirect-selection", "empty", "--select", *sorted(names)]


def parse_project(warehouse: Path) -> Any:
    """Return the manifest for a DuckDB build.

    It is parsed without vars and without the warehouse's directory, which no model reads at parse time, so dbt's
    partial parsing can reuse one parse for every study.
    """
    scratch_directory = get_scratch_directory(warehouse)
    os.environ["MLTC_WAREHOUSE"] = warehouse.name
    target_path = _get_parse_cache() or scratch_directory / "target"
    return invoke_dbt(["parse", *_DUCKDB_PROFILE, "--target-path", str(target_path)], scratch_directory).result


def list_nodes(warehouse: Path, manifest: Any, selection: Sequence[str]) -> set[str]:
    arguments = ["list", *_use_warehouse(warehouse), *_WITHOUT_UNIT_TESTS, "--output", "name", *selection]
    return set(invoke_dbt(arguments, get_scratch_directory(warehouse), manifest).result)


def build_on_duckdb(study: Study, warehouse: Path, manifest: Any, selection: Sequence[str] = ()) -> None:
    """Run `dbt build` with the node selection options `selection`."""
    dbt_vars = f'{{"mltc_trajectories": {study.model_dump_json(exclude_unset=True)}}}'
    arguments = ["build", *_use_warehouse(warehouse), *_WITHOUT_UNIT_TESTS, "--vars", dbt_vars, *selection]
    invoke_dbt(arguments, get_scratch_directory(warehouse), manifest)


def execute_on_duckdb(statements: Sequence[str], warehouse: Path, manifest: Any) -> None:
    execute_statements(statements, _use_warehouse(warehouse), get_scratch_directory(warehouse), manifest)


def _use_warehouse(warehouse: Path) -> list[str]:
    """Point the DuckDB profile at `warehouse`, and return the options that select that profile."""
    os.environ["MLTC_WAREHOUSE"] = str(warehouse.resolve())
    return _DUCKDB_PROFILE


def _get_parse_cache() -> Path | None:
    """Return a directory for this version of the project's files, or None if the user's cache is not writable."""
    installation = user_cache_path("mltc", appauthor=False) / hashlib.sha256(bytes(PROJECT)).hexdigest()[:16]
    directory = installation / hash_dbt_project()[:16]
    try:
        if not directory.exists():
            shutil.rmtree(installation, ignore_errors=True)
        directory.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return directory if os.access(directory, os.W_OK) else None
