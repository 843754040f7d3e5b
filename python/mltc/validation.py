"""Finds every problem with a study, by building as far as `int_input_violations` in a temporary directory."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from mltc.build import build_warehouse
from mltc.codelists import resolve_codelists
from mltc.config import CodeSettings, EngineSettings, InputSettings, Study
from mltc.config.codes import EVERYONE
from mltc.config.loader import partition_valid_settings, validate_study
from mltc.dbt.environment import build_dbt_environment
from mltc.errors import CodelistError, InputError, SettingError, StudyError, merge_errors
from mltc.load.layouts import LAYOUTS
from mltc.stats.trajectory_file import load_replication_trajectories
from mltc.temporary_directory import create_temp_directory
from mltc.warehouse import WAREHOUSE_NAME, open_warehouse
from mltc.worker import Worker

_TABLES = """
    select source_table, record_count, len(files), files[1].file, found_columns
    from setup.input_tables
    where is_found
    order by source_table
"""
_SET_ASIDE = """
    select input_table, string_agg(format('{:,} {}', row_count, outcome), ', ' order by outcome)
    from intermediate.int_row_outcomes_counted
    where outcome not like 'used%'
    group by all
    order by all
"""
_HAS_CODE = "select count(*) > 0 from intermediate.int_codes_resolved where condition in ?"
_BLANK_COLUMNS = "select source_table, unnest(blank_columns) from setup.input_tables order by all"


def check_study(given: dict[str, Any], scratch_parent: Path) -> list[str]:
    """Return a description of the inputs, or raise all problems as one StudyError.

    Invalid settings and code lists are replaced by their defaults, so that the data is checked in the same pass.
    """
    valid, problems = partition_valid_settings(given)
    errors: list[StudyError] = [SettingError(*problems)] if problems else []
    invalid_names = given.keys() - valid.keys()
    study = validate_study(valid)
    has_valid_lists = invalid_names.isdisjoint(CodeSettings.model_fields)
    if has_valid_lists:
        try:
            resolve_codelists(study)
        except StudyError as error:
            errors.append(error)
            has_valid_lists = False
    if not has_valid_lists:
        study = study.model_copy(update=dict(CodeSettings.model_validate({"cohort": EVERYONE})))

    try:
        load_replication_trajectories(study, paper_rows=[], ids_by_name={})
    except StudyError as error:
        errors.append(error)

    is_data_located = invalid_names.isdisjoint({*InputSettings.model_fields, *EngineSettings.model_fields})
    if not errors or (is_data_located and not study.is_demo):
        try:
            findings = _inspect_inputs(study, scratch_parent)
        except StudyError as error:
            # A mismatch with the built-in lists says nothing about the lists that could not be read.
            causes = error.causes or [error]
            errors += [cause for cause in causes if has_valid_lists or not isinstance(cause, CodelistError)]
    if errors:
        raise merge_errors(errors)
    return findings


def _inspect_inputs(study: Study, scratch_parent: Path) -> list[str]:
    with create_temp_directory(scratch_parent) as directory, Worker(environment=build_dbt_environment(study)) as worker:
        # Data tests check the models, not the inputs.
        worker.submit(
            build_warehouse, study, directory / WAREHOUSE_NAME, ["+int_input_violations"], ["resource_type:test"]
        )
        worker.wait_for_result()
        with open_warehouse(directory) as warehouse:
            return list(_describe_inputs(study, warehouse.connection))


def _describe_inputs(study: Study, connection: duckdb.DuckDBPyConnection) -> Iterator[str]:
    tables = connection.sql(_TABLES).fetchall()
    for table, record_count, file_count, first_file, _ in tables:
        others = f" and {file_count - 1} more" if file_count > 1 else ""
        yield f"{table:<22}{record_count:>14,} records  {first_file}{others}"
    for table, column in connection.sql(_BLANK_COLUMNS).fetchall():
        yield f"{table}: {column} is blank in every row, so it counts as absent."
    for table, outcomes in connection.sql(_SET_ASIDE).fetchall():
        yield f"Set aside from {table}: {outcomes}."
    columns = {column for _, count, *_, found in tables if count for column in found}
    absent = sorted(LAYOUTS[study.layout].keys() - {table for table, count, *_ in tables if count})
    absent += [name for name in ("ethnic_group", "deprivation_quintile", "cause_code") if name not in columns]
    if study.is_demo:
        yield "The study names no `data`, so these are synthetic records."
    elif absent:
        yield f"Going without: {', '.join(absent)}."
    if (cohort := study.cohort_conditions) and connection.execute(_HAS_CODE, [cohort]).fetchall() == [(False,)]:
        raise InputError(
            f"No record has a code for {' or '.join(cohort)}, so the cohort would be empty. If the extract holds "
            "only your cohort, set `cohort: everyone`."
        )
