"""A raw table has the same values on Spark as on DuckDB, however its source spells them."""

import re
from collections import Counter
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import product

import pytest

from mltc.config import Study
from mltc.load.dialects import SPARK
from mltc.load.raw_tables import render_raw_table
from mltc.spark.local_session import local_session
from mltc.spark.sql import format_parquet_relation
from mltc.spark.target import SESSION
from support.extracts import EVENTS, PATIENTS, load_files, read_raw_table

pytestmark = pytest.mark.spark_full

DAYS = [date(2001, 2, 3), date(1969, 12, 31), date(2004, 2, 29), date(1950, 9, 10), date(2021, 5, 1)]
SPELLINGS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y%m%d.0", "%d/%m/%Y", "%d-%m-%Y"),
    *("%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%d%b%Y", "%d-%b-%Y", "%d %b %Y", "%d  %B  %Y"),
    *("%d-%B-%Y", "%d%B%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%y"),
    *("%d%m%Y", "%Y-%d-%m", "%Y", "%m/%Y", "%b-%y", "%Y%m", "%y%m%d"),
]
TIMES = [
    *("", " 13:45", "T23:59:59Z", " 23:30 -0500", "T0:15:00.5+02", " 23:00:00+00:00"),
    *(":00:00:00", "-13.45.00.000000", " 01:45:10 PM", " 13:45:10.123", " x", "\n"),
]
FORMATTED = [day.strftime(spelling) + time for day, spelling, time in product(DAYS, SPELLINGS, TIMES)]
DATES = [
    *FORMATTED,
    *(f"\u00a0{text.upper()} " for text in FORMATTED),
    *(re.sub(r"\b0(?=\d\b)", "", text) for text in FORMATTED),
    *("2001-02-29", "31/04/2001", "2001-13-01", "0001-01-01", "9999-12-31", "0000-00-00", "1582-10-10", "1900-01-01"),
    *("NA", "-", "", " ", None, "01/01/0001", "31/12/9999", "10 Sept 1950", "\t03/02/2001", "3/2/20011"),
]
DATE_FORMATS = [
    *(None, "%m/%d/%Y", "%d/%m/%y", "%d-%b-%y", "%d%m%Y", "%Y-%d-%m", "%Y", "%m/%Y", "%b-%y", "%Y%m", "%y%m%d"),
    *("%B %d %Y", "%m/%d/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%m/%d/%Y %H:%M:%S.%f", "%Y-%m-%dT%H:%M:%SZ"),
]
INSTANTS = [datetime(2001, month, 3, hour, tzinfo=UTC) for month in (1, 7) for hour in (0, 22, 23)]
TYPED_DATES = [
    [20010203, 20010230, 0, 99991231, None],
    [20010203.0, 1.5, None],
    INSTANTS,
    [instant.replace(tzinfo=None) for instant in INSTANTS],
    [*DAYS, date.min, date.max, date(1900, 1, 1)],
]
TEXTS = [
    *("123", "123.0", "123.", "+123", "0", "0.0", " 7\u00a0", "\u20037\u3000", "7\n", "7\t", "1.23E+11", "1e5", "A12"),
    *("é", "e\u0301", "004", "Read v2", "ICD-10", "ß", "F25  ", "G40.9†", "O'Neil\\", "-", "", None),
]
NUMBERS = [
    [123.0, 0.0, -1.0, 1.5, 0.001, 12345678.5, 2.0**53, 1.5e15, 1e22, float("nan"), float("inf"), None],
    [Decimal("123.00"), Decimal("1.50"), Decimal("12345678.50"), None],
    [7, 0, None],
]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with local_session(Study(threads=1), tmp_path_factory.mktemp("spark")) as session:
        for statement in SESSION:
            session.sql(statement)
        yield session


def assert_engines_agree(spark, extract, name):
    def render_scans(parts):
        return [format_parquet_relation(part.parquet.as_posix()) for part in parts]

    expected = Counter(read_raw_table(extract, name, "*"))
    actual = Counter(map(tuple, spark.sql(render_raw_table(extract, name, SPARK, render_scans)).collect()))
    assert len(expected) > 1
    assert (list(actual - expected), list(expected - actual)) == ([], [])


@pytest.mark.parametrize("date_format", DATE_FORMATS)
def test_dates(spark, tmp_path, date_format):
    files = {
        f"gp_events/{index}.parquet": {"patient_id": ["1"] * len(days), "event_date": days, "code": [*map(repr, days)]}
        for index, days in enumerate([DATES] if date_format else [DATES, *TYPED_DATES])
    }
    extract = load_files(tmp_path, files | {"patients.csv": PATIENTS}, date_format=date_format)
    assert_engines_agree(spark, extract, "gp_events")


def test_ids_numbers_and_text(spark, tmp_path):
    columns = ["patient_id", "sex", "birth_year", "birth_month", "ethnic_group", "region", "kept"]
    files = {f"patients/{index}.parquet": dict.fromkeys(columns, each) for index, each in enumerate([TEXTS, *NUMBERS])}
    mapping = {"values": {"sex": {"O'Neil\\": "${env:HOME} '' \\n"}}, "keep": {"kept": ["7", "a12"]}}
    extract = load_files(
        tmp_path, files | {"gp_events.csv": EVENTS}, tables={"patients": mapping}, stratify_by=["region"]
    )
    assert_engines_agree(spark, extract, "patients")


def test_wide_columns_code_systems_and_lookups(spark, tmp_path):
    files = {
        "patients.csv": PATIENTS + "01,F,1980-01-01\n",
        "gp_events.parquet": dict.fromkeys(["patient_id", "code_1", "code_2", "code_system", "visit"], TEXTS),
        "visits.csv": "visit,day\n123,2010-01-02\n7,2010-01-02\n7,2011-01-02\nA12,soon\n",
    }
    lookup = {"source": "visits.csv", "key": "visit", "columns": {"event_date": "day"}}
    extract = load_files(tmp_path, files, tables={"gp_events": {"columns": {"code": "code_?"}, "lookup": lookup}})
    assert_engines_agree(spark, extract, "gp_events")
