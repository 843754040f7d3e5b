"""The values of raw tables, worked by hand: dates, value maps, blank columns and lookups."""

from datetime import UTC, date, datetime

from mltc.config.loader import load_study
from mltc.load.inventory import build_inventory
from mltc.load.value_parsing import expand_spellings
from support.extracts import PATIENTS, load_files, read_raw_table, write_files

DAY = date(2010, 1, 2)
DATES = {
    **dict.fromkeys(["2010-1-2", "20100102.0", "02jan2010:00:00:00", "2010-01-02-13.00.00.000000"], (DAY, None)),
    **dict.fromkeys(["2010-01-02 23:59:59", "2010-01-02T23:59:59Z", "2010-01-01T23:30:00-05:00"], (DAY, None)),
    # Midnight in British Summer Time.
    **dict.fromkeys(
        ["2019-05-28T23:00:00Z", "2019-05-28 23:00:00.000 +0000", "28/05/2019 23:00 UTC", "2019-05-29 00:00:00+01"],
        (date(2019, 5, 29), None),
    ),
    "2019-05-28T22:59:59Z": (date(2019, 5, 28), None),
    "1804-03-04": (date(1804, 3, 4), None),
    "2200-01-01": (date(2200, 1, 1), None),
    "1900-01-02": (date(1900, 1, 2), None),
    **dict.fromkeys(
        ["1900-01-01", "30/12/1899", "00/01/1900", "01/01/1901", "07/07/2037", "1753-01-01 00:00:00.000"], (None, None)
    ),
    **dict.fromkeys(["0001-01-01", "9999-12-31", "0000-00-00", "0", "NaT", " "], (None, None)),
    "1066-10-14": (None, "impossible_date"),
    "01/13/2010": (None, "month_first_date"),
    "13/01/10": (None, "two_digit_year"),
    **dict.fromkeys(["2010-02-30", "soon", "40180"], (None, "unreadable_date")),
}


def test_dates_placeholders_and_offsets(tmp_path):
    events = {"patient_id": [1] * len(DATES), "event_date": list(DATES), "code": list(DATES)}
    typed = {"patient_id": [1], "event_date": [datetime(2019, 5, 28, 23, tzinfo=UTC)], "code": ["typed"]}
    files = {
        "patients.csv": "patient_id,sex,birth_date\n1,M,1900-01-01\n2,F,1960-01-02\n",
        "gp_events/text.parquet": events,
        "gp_events/typed.parquet": typed,
        "registrations.csv": "patient_id,start_date,end_date\n1,1900-01-01,1900-01-01\n",
    }
    extract = load_files(tmp_path, files)
    rows = read_raw_table(extract, "gp_events", "code, event_date, event_date_problem")
    assert {text: (day, problem) for text, day, problem in rows} == DATES | {"typed": (date(2019, 5, 29), None)}
    assert read_raw_table(extract, "patients", "patient_id, birth_date") == [("1", None), ("2", date(1960, 1, 2))]
    assert read_raw_table(extract, "registrations", "start_date, end_date") == [(date(1900, 1, 1), None)]


def test_float_ids_are_integers_unless_they_have_lost_digits(tmp_path):
    files = {
        f"gp_events/{index}.parquet": {"patient_id": [8.0, value], "event_date": [DAY] * 2, "code": ["", repr(value)]}
        for index, value in enumerate([float("nan"), 2.0**53, 2.0**53 - 1])
    }
    rows = read_raw_table(load_files(tmp_path, files | {"patients.csv": PATIENTS}), "gp_events", "patient_id, problem")
    assert rows == [*[("8", None)] * 3, ("9007199254740991", None), (None, "no_id"), (None, "unreadable_id")]


def test_blank_columns_count_as_absent(tmp_path):
    late_value = "1,2010-01-01,F25..,,\n" * 3000 + "1,2010-01-01,F25..,,x\n"
    files = {
        "WDSD_AR_PERS.csv": "ALF_E,WOB,GNDR_CD,DOD\n1,19600104,1,1900-01-01\n2,19600104,2,\n",
        "WLGP_GP_EVENT_CLEANSED.csv": "ALF_E,EVENT_DT,EVENT_CD,ALF_STS_CD,KEEP\n" + late_value,
    }
    extract = load_files(tmp_path, files, layout="sail", tables={"gp_events": {"keep": {"KEEP": "X"}}})
    blank_columns = {row["source_table"]: row["blank_columns"] for row in build_inventory(extract).to_pylist()}
    assert (blank_columns["patients"], blank_columns["gp_events"]) == (["DOD"], ["ALF_STS_CD"])
    assert "death_date" not in extract.tables["patients"].found_columns
    assert read_raw_table(extract, "gp_events", "problem") == [("filtered_out",)] * 3000 + [(None,)]


def test_lookup_supplies_columns_without_multiplying_rows(tmp_path):
    files = {
        "patients.csv": PATIENTS,
        "diagnoses.csv": "site,visit,code\nA,1,repeated\nB,01,other_site\nA,2,conflicting\nA,3,unmatched\nA,,no_key\n",
        "visits.parquet": {
            "place": list("AABAA"),
            "visit": [1, 1, 1, 2, 2],
            "subject": [1, 1, 2, 1, 2],
            "day": ["01/02/2010", "01/02/2010", "soon", "01/02/2010", "01/02/2010"],
        },
    }
    lookup = {
        "source": "visits.parquet",
        "key": {"site": "place", "visit": "visit"},
        "columns": {"patient_id": "subject", "event_date": "day"},
        "date_format": "%m/%d/%Y",
    }
    extract = load_files(tmp_path, files, tables={"gp_events": {"source": "diagnoses.csv", "lookup": lookup}})
    assert read_raw_table(
        extract, "gp_events", "code, patient_id, event_date, coalesce(problem, event_date_problem)"
    ) == [
        ("conflicting", "1", DAY, "conflicting_rows"),
        ("no_key", None, None, "no_lookup_row"),
        ("other_site", "2", None, "unreadable_date"),
        ("repeated", "1", DAY, None),
        ("unmatched", None, None, "no_lookup_row"),
    ]


def test_study_file_keeps_mapped_values_as_written(tmp_path):
    text = "tables: {gp_events: {values: {code: {401.10: a, 010: b}, event_date: {1970-01-01: null}}}}"
    values = load_study(write_files(tmp_path, {"study.yml": text}) / "study.yml").tables["gp_events"].values
    assert values["code"] == {"401.10": "a", "010": "b"}
    assert {"01/01/1970", "19700101", "1970-01-01 00:00:00"} <= expand_spellings(values["event_date"]).keys()


def test_mapped_number_covers_its_unmapped_spellings():
    sexes = expand_spellings({"1": "female", "01": "male", "2.0": "male"})
    assert [sexes[value] for value in ("1", "01", "2", "02")] == ["female", "male", "male", "male"]
