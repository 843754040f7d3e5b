"""Writes small extracts, and loads them without dbt."""

import duckdb
import pyarrow as pa
import pytest
from pyarrow import parquet

from mltc.config.loader import validate_study
from mltc.errors import StudyError
from mltc.load import load_extract
from mltc.load.raw_tables import render_raw_table

PATIENTS = "patient_id,sex,birth_date\n1,M,1960-01-02\n2,F,1970-03-04\n"
EVENTS = "patient_id,event_date,code\n1,2005-06-07,F25..\n2,2008-09-10,C10..\n"

_CONNECTION = duckdb.connect()


def write_files(directory, files):
    """Text and bytes are written as they are, and a dict of columns as Parquet."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            parquet.write_table(pa.table(content), path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return directory


def load_files(directory, files, **settings):
    write_files(directory / "extract", files)
    study = validate_study({"study_folder": directory, "data": "extract"} | settings)
    return load_extract(study, directory, _CONNECTION)


def read_raw_table(extract, name, columns):
    return _CONNECTION.sql(render_raw_table(extract, name)).select(columns).order("all").fetchall()


def capture_error(function, *args, **kwargs):
    """The message of the StudyError that the call raises."""
    with pytest.raises(StudyError) as caught:
        function(*args, **kwargs)
    assert not any("\n" in problem for problem in caught.value.problems)
    return str(caught.value)
