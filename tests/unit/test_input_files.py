"""Finding an extract's files and splitting their lines, without dbt."""

import gzip
from datetime import date

import duckdb
import pyarrow as pa
import pytest

from mltc.config.loader import validate_study
from mltc.load import list_input_paths
from mltc.load.inventory import build_inventory
from support.extracts import EVENTS, PATIENTS, capture_error, load_files, read_raw_table, write_files

ROWS = [("1", date(2005, 6, 7), "F25.."), ("2", date(2008, 9, 10), "C10..")]
HEADER, BODY = (text + end for text, end in zip(EVENTS.split("\n", 1), ("\n", ""), strict=True))
# Typed, so that it costs little to load.
PATIENT_FILE = {"patients.parquet": {"patient_id": [1], "sex": ["M"], "birth_date": [date(1960, 1, 2)]}}


def read_events(directory, content, name="gp_events.csv", **settings):
    extract = load_files(directory, PATIENT_FILE | {name: content}, **settings)
    [part] = extract.tables["gp_events"].parts
    return read_raw_table(extract, "gp_events", "patient_id, event_date, code"), part.row_count, part.malformed_count


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + EVENTS.replace(",", "|").replace("\n", "\r\n", 1),
        EVENTS.replace("\n", "\r").rstrip(),
        'GP events, "final"\nExported 2 January\n\n Patient ID ,EVENT-DATE,Code\n' + BODY,
        "sep=;\n" + EVENTS.replace(",", ";"),
        EVENTS.replace("..\n", "..\n\n,,\n  \n" + HEADER),
        EVENTS.replace("\n", ",\n"),
        EVENTS.replace("..\n", "..,\n"),
        '"patient_id"\t"event_date"\t"code"\n"1"\t1\t2005-06-07\t"F25.."\n"2"\t2\t2008-09-10\t"C10.."\n',
        'note,code,patient_id,event_date\n"a, ""b""\nc",F25..,1,2005-06-07\n5" wide,C10..,2,2008-09-10\n',
        'note\tcode\tpatient_id\tevent_date\n"a\tb\nc"\tF25..\t1\t2005-06-07\n\tC10..\t2\t2008-09-10\n',
        # Athena's files are unquoted. Read as quoted, these two rows would be one.
        'note\tcode\tpatient_id\tevent_date\n"a tablet\tF25..\t1\t2005-06-07\n\\ 5"\tC10..\t2\t2008-09-10\n',
    ],
)
def test_csv_variants_give_the_same_rows(tmp_path, content):
    assert read_events(tmp_path, content) == (ROWS, 2, 0)


def test_gzip_utf16_and_missing_header(tmp_path):
    tables = {"gp_events": {"encoding": "utf-16", "header": ["patient_id", "event_date", "code"]}}
    content = gzip.compress(BODY.encode("utf-16"))
    assert read_events(tmp_path, content, "GP Events.TSV.gz", tables=tables) == (ROWS, 2, 0)


def test_malformed_lines_are_counted_and_lose_no_other_row(tmp_path):
    content = HEADER + "1,2005-06-07,401.10\n" * 500 + "3,2001-01-01\n1,2005-06-07,1E10\n3,2001-01-01,F25..,extra\n"
    rows, row_count, malformed_count = read_events(tmp_path, content)
    assert ([code for *_, code in rows], row_count, malformed_count) == (["1E10"] + ["401.10"] * 500, 503, 2)


def make_parquet(**columns):
    return {"patient_id": [1], "event_date": ["2010-01-01"], "code": ["F25.."]} | columns


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gp_events.csv", EVENTS + BODY * 500 + "SECRET,2001-0", "truncated"),
        ("gp_events.csv", EVENTS + BODY * 500 + 'SECRET,2001-01-01,"F2', "truncated"),
        ("gp_events.csv.gz", gzip.compress((EVENTS + BODY * 500).encode())[:-20], "truncated"),
        ("gp_events.csv", EVENTS + 'SECRET,2001-01-01,"F25..\n' + BODY * 500, "line 4 has a quotation mark"),
        ("gp_events.csv", "", "empty CSV file"),
        ("gp_events.csv", "SECRET,2001-01-01,F25..\n", "no column patient_id, event_date, code"),
        ("gp_events.csv", EVENTS.replace("event_date", "day"), "no column event_date."),
        ("gp_events.csv", "patient_id,event_date,code,Code\n", "more than one column is named code"),
        ("gp_events.csv", (EVENTS + "SECRET,2001-01-01,é\n").encode("cp1252"), "set `encoding`"),
        ("gp_events.csv", EVENTS.encode("utf-16-be"), "set `encoding`"),
        ("gp_events.csv", b"PK\x03\x04SECRET", "workbook"),
        ("gp_events.csv", HEADER + "".join(f"1,{month}/01/2005,F25..\n" for month in range(1, 13)), "month may come"),
        ("gp_event.csv", EVENTS, "gp_event.csv looks like this table"),
        ("gp_events.xlsx", b"PK\x03\x04", "gp_events.xlsx looks like this table"),
        ("notes.csv", EVENTS, "has no table gp_events or hospital_diagnoses or condition_events"),
        ("gp_events/code_system=icd10/0.csv", EVENTS, "partitioned by code_system"),
        ("gp_events.parquet", b"PAR1SECRET", "truncated"),
        ("gp_events.parquet", make_parquet(code=pa.array([b"SECRET\xff"]).view(pa.string())), "not UTF-8"),
        ("gp_events.parquet", make_parquet(event_date=pa.array([2**62], pa.timestamp("ms"))), "corrupt"),
        (
            "gp_events.parquet",
            make_parquet(event_date=pa.array([5 - 2**63], pa.timestamp("us", "UTC"))),
            "out of range",
        ),
        ("gp_events.parquet", make_parquet(patient_id=pa.array([123456789.0], pa.float32())), "4-byte floats"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_invalid_file_is_refused_without_quoting_it(tmp_path, name, content, cause):
    message = capture_error(load_files, tmp_path, PATIENT_FILE | {name: content})
    assert cause in message
    assert "SECRET" not in message


def test_file_at_the_spreadsheet_row_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("mltc.load.csv_copy._SPREADSHEET_MAX_LINES", 3)
    assert "a spreadsheet truncates" in capture_error(read_events, tmp_path, EVENTS)
    assert read_events(tmp_path, "\n" + EVENTS) == (ROWS, 2, 0)


@pytest.mark.parametrize(
    ("extra_files", "settings", "cause"),
    [
        ({"gp_events.tsv": EVENTS}, {}, "gp_events.parquet and gp_events.tsv could each be"),
        ({"gp_events_2.csv": EVENTS}, {}, "gp_events_2.csv looks like this table"),
        ({}, {"data": "extrct"}, "does not exist"),
        ({}, {"data": None}, "it is blank"),
        ({}, {"data": "extract/patients.parquet"}, "a directory or a DuckDB file"),
        ({}, {"layout": "SAIL"}, "Set `layout: standard`"),
        ({}, {"tables": {"patients": "ignore"}}, "has no table patients"),
        ({}, {"stratify_by": ["region"]}, "no column region"),
        ({}, {"adjust_for": ["deprivation_quintile"]}, "no column deprivation_quintile"),
        ({}, {"tables": {"events": {}}}, "the tables of the standard layout are"),
        ({}, {"tables": {"deaths": {"source": "dead*.csv"}}}, "matches `dead*.csv`"),
        ({}, {"tables": {"deaths": {"model": "our_deaths"}}}, "`model` needs `dbt build`"),
        ({}, {"tables": {"patients": {"columns": {"gender": "sex"}}}}, "the mapping has `gender`"),
        ({}, {"tables": {"patients": {"columns": {"ethnic_group": "race"}}}}, "no column race"),
        ({}, {"tables": {"patients": {"columns": {"birth_date": None}}}}, "no column birth_date or birth_year"),
        ({}, {"tables": {"patients": {"colums": {}}}}, "Unknown setting `tables.patients.colums`"),
        ({}, {"tables": {"gp_events": {"lookup": {"key": "id", "columns": {"code": "read"}}}}}, "lookup's `source`"),
        ({}, {"encoding": "ansi-ish"}, "not an encoding"),
        ({}, {"date_format": "mm/dd/yyyy"}, "such as '%m/%d/%Y'"),
        ({"patients.parquet": PATIENT_FILE["patients.parquet"] | {"sex": [" "]}}, {}, "sex is absent or blank"),
        ({"patients.parquet": {"patient_id": ["1", "01"], "sex": "MF", "birth_year": [1, 2]}}, {}, "leading zeros"),
    ],
)
def test_study_that_does_not_fit_its_data_is_refused(tmp_path, extra_files, settings, cause):
    files = PATIENT_FILE | {"gp_events.parquet": make_parquet()} | extra_files
    assert cause in capture_error(load_files, tmp_path, files, **settings)


def test_parent_directory_is_not_a_partition(tmp_path):
    assert read_events(tmp_path / "patient_id=99" / "code_system=icd10", EVENTS) == (ROWS, 2, 0)


def test_duckdb_file_is_read_and_left_unchanged(tmp_path):
    write_files(tmp_path, {"patients.csv": PATIENTS, "gp_events.csv": EVENTS})
    database = tmp_path / "it's {{ here }}.duckdb"
    with duckdb.connect(database) as connection:
        connection.execute("create schema raw")
        connection.read_csv(tmp_path / "patients.csv").create("raw.Patients")
        connection.read_csv(tmp_path / "gp_events.csv").create("gp_events")
    before = database.read_bytes()
    extract = load_files(tmp_path, {}, data=database.name)
    assert read_raw_table(extract, "gp_events", "patient_id, code") == [(1, "F25.."), (2, "C10..")]
    assert build_inventory(extract)["files"][0][0]["file"].as_py() == f"{database.name}: raw.Patients"
    assert database.read_bytes() == before


def test_input_paths_are_the_files_that_would_be_read(tmp_path):
    expected = {"patients.csv": "", "gp_events/a.csv": "", "gp_events/b.csv": "", "SYNTHETIC.txt": ""}
    write_files(tmp_path, expected | {"deaths.csv": "", "gp_events/_SUCCESS": "", "notes.txt": ""})
    study = validate_study({"data": str(tmp_path), "tables": {"deaths": "ignore"}})
    assert list_input_paths(study) == sorted(tmp_path / name for name in expected)
    assert list_input_paths(validate_study({})) == []


def test_only_the_marker_or_the_setting_makes_data_synthetic(tmp_path):
    assert not load_files(tmp_path, PATIENT_FILE | {"gp_events.parquet": make_parquet()}).is_synthetic
    assert load_files(tmp_path, {}, synthetic=True).is_synthetic
    assert load_files(tmp_path, {"SYNTHETIC.txt": ""}).is_synthetic
