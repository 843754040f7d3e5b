"""Runs `mltc extract-sql` and its script on PostgreSQL, and small databases to run it on."""

import csv
import re
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from mltc.cli import main
from mltc.synthetic import write_extract

# Under this collation F25.. equals f25.., as it does in a Db2 database that ignores case.
SETUP = """
create collation any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

create function hex(text) returns text immutable return encode(convert_to($1, 'UTF8'), 'hex');
create schema syscat;
create view syscat.columns as
select upper(table_schema) as tabschema, upper(table_name) as tabname, upper(column_name) as colname
from information_schema.columns;
"""
PADDED = "char(40) collate any_case"

_DB2_ONLY = {
    r"update command options using s on q on;": "",
    r"declare global temporary table": "create temporary table",
    r"\non commit preserve rows not logged with replace": "",
    r"session\.": "pg_temp.",
    r"current schema": "upper(current_schema)",
    r"export to (\S+) of del modified by .*\n(select .*);": r"\\copy (\2) to '\1' csv force quote *",
    r'"[A-Z0-9_]+"': lambda name: name[0].lower(),
    r"regexp_replace\(code,": 'regexp_replace(code collate "C",',
}


def write_script(directory, settings, *options):
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "study.yml").write_text(yaml.safe_dump(settings), encoding="utf-8")
    assert main(["extract-sql", str(directory / "study.yml"), "--out", str(directory / "extract.sql"), *options]) == 0
    return (directory / "extract.sql").read_text(encoding="utf-8")


def run_extraction(server, directory, settings, *options, dialect="postgres"):
    """Exports to `directory/extract`. Db2's script is run with its own few statements put into PostgreSQL's."""
    sql = write_script(directory, settings, "--dialect", dialect, *options)
    if dialect == "db2":
        for pattern, replacement in _DB2_ONLY.items():
            sql = re.sub(pattern, replacement, sql)
    (directory / "extract").mkdir()
    server.run(sql, directory / "extract")
    return directory / "extract"


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def load_synthetic(server, directory, layout):
    """Writes the whole database to `directory/extract` too. Returns the options that name its tables."""
    write_extract(directory, layout, patients=800, records_per_patient=20)
    files = {path.stem.removeprefix("SAIL0000V."): path for path in (directory / "extract").glob("*.parquet")}
    tables = {name: pq.read_table(path) for name, path in files.items()}
    (_share_spells if layout == "sail" else _respell_ids)(tables)
    schema = "SAIL0000V" if layout == "sail" else "synthetic"
    server.run(f"create schema {schema}; create schema if not exists SAILW0000V")
    for name, table in tables.items():
        pq.write_table(table, files[name])
        types = dict.fromkeys(["EVENT_CD", "DIAG_CD_1234", "DIAG_CD_123", "DIAG_CD_4"], PADDED)
        server.load(name if "." in name else f"{schema}.{name}", table, **types, code="text collate any_case")
    if layout == "standard":
        return ["--schema", schema]
    refreshes = ["20230301", "WDSD=20230605", "WLGP=20230401", "PEDW=20230501", "OPDW=20230501"]
    return [f"--schema={schema}", "--table=patients=WDSD_AR_PERS_20230605"] + [
        f"--refresh={refresh}" for refresh in refreshes
    ]


def _replace_column(table, name, values):
    return table.set_column(table.column_names.index(name), name, values)


def _share_spells(tables):
    """A few spells and appointments also name a patient outside the cohort, so their diagnoses are rejected."""
    for name in ("PEDW_SPELL_20230501", "OPDW_OUTPATIENTS_20230501"):
        shared = tables[name].take(list(range(0, len(tables[name]), 250)))
        other_rows = _replace_column(shared, "ALF_PE", pa.array([1] * len(shared), shared["ALF_PE"].type))
        tables[name] = pa.concat_tables([tables[name], other_rows])


def _respell_ids(tables):
    for name, before, after in [
        ("gp_events", "00", ""),
        ("hospital_diagnoses", "", ".0"),
        ("deaths", " ", " "),
    ]:
        ids = pc.binary_join_element_wise(before, tables[name]["patient_id"].cast(pa.string()), after, "")
        tables[name] = _replace_column(tables[name], "patient_id", ids)


def build_patients(count, **extra_columns):
    columns = {"sex": ["F"] * count, "birth_date": [date(1960, 1, 1)] * count}
    return pa.table({"patient_id": list(range(1, count + 1))} | columns | extra_columns)


def build_events(*rows, column="code", **extra_columns):
    """Each row is a patient id and a code."""
    ids, codes = zip(*rows, strict=True)
    return pa.table({"patient_id": ids, "event_date": [date(2010, 1, 1)] * len(rows), column: codes} | extra_columns)
