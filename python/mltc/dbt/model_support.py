"""Functions that the Python models share."""

import atexit
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import pyarrow as pa
import yaml
from duckdb import DuckDBPyConnection, DuckDBPyRelation, NotImplementedException

from mltc.config import Study
from mltc.config.loader import validate_study
from mltc.dbt.environment import RUN_BY_MLTC
from mltc.dbt.project_vars import read_study_vars
from mltc.errors import SettingError, StudyError
from mltc.paths import get_scratch_directory

_ARROW_TYPES: dict[Any, pa.DataType] = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    date: pa.date32(),
    list[int]: pa.list_(pa.int32()),
}


def load_study_config(settings: DuckDBPyRelation) -> Study:
    """Return the study that the `settings` model holds."""
    [(study_json,)] = settings.select("study_json").fetchall()
    return Study.model_validate_json(study_json)


def capture_validation_errors(build: Callable[[], pa.Table]) -> pa.Table:
    """Return the table, or its errors as rows for the `raise_validation_errors` hook. dbt would print a traceback."""
    try:
        return build()
    except StudyError as error:
        rows = [(cause.code, problem) for cause in error.causes or [error] for problem in cause.problems]
        return pa.table(list(zip(*rows, strict=True)), names=["error_code", "problem"])


def create_scratch_directory(session: DuckDBPyConnection) -> Path:
    """Return a private directory beside the warehouse, which is deleted when dbt exits."""
    directory = get_scratch_directory(_get_warehouse_path(session))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return directory


def build_settings_table(session: DuckDBPyConnection) -> pa.Table:
    """Validate the study and configure DuckDB for it. Return one row with each SQL-typed setting and `study_json`."""
    [(invocation_yaml,)] = session.sql("select getvariable('mltc_invocation')").fetchall()
    invocation = yaml.safe_load(invocation_yaml)
    given = read_study_vars(Path(invocation["project_dir"]), invocation["command"], invocation["vars"])
    study = validate_study(given | {"study_folder": Path(str(given.get("study_folder", ""))).resolve()})
    if study.engine == "spark" and RUN_BY_MLTC not in os.environ:
        raise SettingError("`engine: spark` needs `mltc run`, because one dbt build cannot use two engines.")
    _configure_database(session, study)
    columns = {
        name: pa.array([getattr(study, name)], arrow_type)
        for name, field in Study.model_fields.items()
        if (arrow_type := _get_arrow_type(field.annotation))
    }
    columns |= {name: pa.array([value]) for name, value in study.get_risk_settings().items()}
    return pa.table(columns | {"study_json": [study.model_dump_json(exclude_unset=True)]})


def _get_arrow_type(annotation: Any) -> pa.DataType | None:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return _ARROW_TYPES[type(arguments[0])]
    if origin is Annotated:
        return _get_arrow_type(arguments[0])
    if origin is Union:
        types = {_get_arrow_type(argument) for argument in arguments if argument is not type(None)}
        return types.pop() if len(types) == 1 else None
    if origin is list and (item_type := _get_arrow_type(arguments[0])):
        return _ARROW_TYPES.get(annotation, pa.list_(item_type))
    return _ARROW_TYPES.get(annotation)


def _get_warehouse_path(session: DuckDBPyConnection) -> Path:
    [(path,)] = session.sql("select path from duckdb_databases() where database_name = current_database()").fetchall()
    if not path:
        raise SettingError("The dbt target is an in-memory database. Set its `path` to a DuckDB file.")
    return Path(path).resolve()


def _configure_database(session: DuckDBPyConnection, study: Study) -> None:
    """Apply the study's limits, and make the warehouse, its log and its spill files private."""
    warehouse = _get_warehouse_path(session)
    for path in (warehouse, warehouse.with_name(f"{warehouse.name}.wal")):
        if path.exists():
            path.chmod(0o600)
    # mltc builds inside a private directory, and a Spark cluster must be able to read the files that it shares.
    if RUN_BY_MLTC not in os.environ:
        _set_private_umask()
    [(spill_directory,)] = session.sql("select current_setting('temp_directory')").fetchall()
    # A profile may have chosen another directory, and DuckDB cannot switch after a host project's model has spilled.
    if Path(spill_directory).resolve() == warehouse.with_name(f"{warehouse.name}.tmp"):
        with suppress(NotImplementedException):
            session.execute("set global temp_directory = ?", [str(create_scratch_directory(session) / "dbt_spill")])
    for name in ("memory_limit", "threads"):
        if value := getattr(study, name):
            session.execute(f"set global {name} = ?", [value])


def _set_private_umask() -> None:
    """Set the umask to 077 until the dbt command ends, because DuckDB recreates its log after each checkpoint."""
    from dbt_common.events.event_manager_client import add_callback_to_manager

    original_umask = os.umask(0o077)

    def restore_umask(event: Any) -> None:
        if event.info.name == "CommandCompleted":
            os.umask(original_umask)

    add_callback_to_manager(restore_umask)
