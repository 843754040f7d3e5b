"""Any valid date, id or table survives being written as text and read again."""

import csv
import io
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from mltc.csv_reader import DELIMITERS, NULL_VALUES, read_csv
from mltc.load.csv_copy import copy_csv
from mltc.load.date_parsing import PLACEHOLDER_DATES, classify_date, parse_date, validate_date
from mltc.load.dialects import DUCKDB
from mltc.load.layouts import ColumnSpec
from mltc.load.value_parsing import Value, parse_key

CONNECTION = duckdb.connect()
TEXT = Value("text", "text", DUCKDB)
PARSED_DATE = parse_date(TEXT, None, 2041)
DATE_FORMATS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d%b%Y", "%d-%b-%Y"),
    *("%d %B %Y", "%b %d, %Y", " %Y-%m-%d ", "%Y-%m-%d 23:59:59", "%d/%m/%Y 9:30", "%Y-%m-%dT00:00:00.000"),
]
HEADER = ["first", "second", "third"]
quick = settings(
    derandomize=True, database=None, deadline=None, max_examples=10, suppress_health_check=list(HealthCheck)
)


def evaluate(expression, texts, day="null"):
    """The expression may read `text` and `day`."""
    rows = CONNECTION.from_arrow(pa.table({"position": range(len(texts)), "text": pa.array(texts, pa.string())}))
    values = rows.select(f"*, {day} as day").select(f"position, {expression}")
    return [value for _, value in sorted(values.fetchall())]


@quick
@given(st.lists(st.dates(date(1800, 1, 1), date(2998, 12, 31)), min_size=30))
def test_date_round_trip(days):
    texts = [day.strftime(date_format) for day in days for date_format in DATE_FORMATS]
    expected = [None if str(day) in PLACEHOLDER_DATES else day for day in days for _ in DATE_FORMATS]
    assert evaluate(validate_date("day", "date"), texts, PARSED_DATE) == expected


@quick
@given(st.lists(st.dates(date(1942, 1, 1), date(2041, 12, 31)), min_size=30), st.sampled_from(["%m/%d/%y", "%y%m%d"]))
def test_date_round_trip_with_a_two_digit_year(days, date_format):
    assert evaluate(parse_date(TEXT, date_format, 2041), [day.strftime(date_format) for day in days]) == days


@quick
@given(st.lists(st.datetimes(datetime(1950, 1, 1), datetime(2030, 1, 1)), min_size=30), st.integers(-24, 28))
def test_text_timestamp_has_its_day_in_london(times, half_hours):
    zone = timezone(timedelta(minutes=30 * half_hours))
    instants = [time.replace(tzinfo=UTC).astimezone(zone) for time in times]
    expected = [instant.astimezone(ZoneInfo("Europe/London")).date() for instant in instants]
    assert evaluate(PARSED_DATE, [instant.isoformat() for instant in instants]) == expected


@quick
@given(st.lists(st.text("0123456789-/.: TZ+Jan", max_size=22) | st.text(max_size=10), min_size=50))
def test_any_text_is_a_date_or_has_a_problem(texts):
    problem = classify_date(DUCKDB, "day", TEXT.text, False, "'placeholder'")
    outcome_count = f"({validate_date('day', 'date')} is not null)::int + ({problem} is not null)::int"
    assert evaluate(outcome_count, texts, PARSED_DATE) == evaluate("(trim(text) != '')::int", texts)


@quick
@given(st.lists(st.integers(0, 10**20), min_size=30))
def test_spellings_of_an_integer_id_are_one_key(ids):
    spellings = ["{}", "{}.0", "00{}", "+{}", " {}\u00a0"]
    texts = [spelling.format(each) for each in ids for spelling in spellings]
    assert evaluate(parse_key(TEXT, "unpadded"), texts) == [str(each) for each in ids for _ in spellings]


@quick
@given(st.lists(st.text("0123456789abeE-_", min_size=1, max_size=8), min_size=50))
def test_padded_ids_are_unchanged(ids):
    assert evaluate(parse_key(TEXT, "padded"), ids) == ids


cells = st.text('ab1é,;|\t"\n \\', max_size=5).map(str.strip).filter(lambda cell: cell == "" or cell not in NULL_VALUES)


@settings(quick, max_examples=30)
@example(rows=[("id", "1\t1", "")], delimiter="\t", quoting=csv.QUOTE_MINIMAL, line_end="\n", title="")
@given(
    rows=st.lists(st.tuples(st.just("id"), cells, cells), min_size=1, max_size=6),
    delimiter=st.sampled_from(DELIMITERS),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "\ufeff", "Exported today\n\n"]),
)
def test_csv_round_trip(tmp_path_factory, rows, delimiter, quoting, line_end, title):
    text, path = io.StringIO(), tmp_path_factory.mktemp("csv") / "table.txt"
    csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator=line_end).writerows([HEADER, *rows])
    path.write_bytes((title + text.getvalue()).encode())

    header, found = read_csv(path, lambda cells: "first" in cells)
    assert (header, [tuple(row.cells) for row in found]) == (HEADER, rows)

    specs = {name: ColumnSpec(type="code", names=(name,)) for name in HEADER}
    copy = copy_csv(CONNECTION, path, path.with_suffix(".parquet"), specs, "utf-8", None)
    copied = CONNECTION.read_parquet(str(path.with_suffix(".parquet"))).select("coalesce(columns(*), '')")
    assert (sorted(copied.fetchall()), copy.malformed_count) == (sorted(rows), 0)
