"""SQL expressions that parse dates, and that separate real dates from placeholders and impossible values."""

import re

from mltc.load.dialects import DuckDbDialect
from mltc.load.layouts import ColumnType
from mltc.load.value_parsing import Value

# Values that stand for "no date", as does any date from 2999 on.
PLACEHOLDER_DATES = {
    "0001-01-01": "Db2, .NET",
    "1000-01-01": "MySQL",
    "1582-10-14": "SPSS",
    "1601-01-01": "Windows",
    "1753-01-01": "SQL Server",
    "1800-01-01": "HES",
    "1801-01-01": "HES",
    "1840-12-31": "MUMPS",
    "1858-11-17": "VMS",
    "1860-01-01": "CPRD",
    "1899-12-30": "Access, LibreOffice",
    "1899-12-31": "Excel",
    "1900-01-01": "Excel, SQL Server, UK Biobank",
    "1901-01-01": "UK Biobank",
    "1904-01-01": "Excel for Mac",
    "1909-09-09": "UK Biobank",
    "2037-07-07": "UK Biobank",
}
_PLACEHOLDER_TEXTS = "^(-|NA|NaT|NULL|(0000-00-00|00/00/0000|0?0/0?1/1900|0?1/0?0/1900|1900-01-00|0+([.]0)?)( .*)?)$"
_VALID_RANGE = "between date '1800-01-01' and date '2998-12-31'"
_RANGE_WITHOUT_PLACEHOLDERS = "between date '1910-01-01' and date '2036-12-31'"

_YEAR_FIRST = ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"]
_DAY_FIRST = ["%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y"]
_MONTH_NAMED = [
    *("%d%b%Y", "%d-%b-%Y", "%d %b %Y", "%d/%b/%Y", "%d %B %Y", "%d-%B-%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
]
_TIME = "([ T:]+[0-9]{1,2}:[0-9]{2}|-[0-9]{2}[.][0-9]{2}[.][0-9]{2}).*$"
_TIME_WITH_OFFSET = "[ T]([0-9]{1,2}:[0-9]{2})(:[0-9]{2}([.,][0-9]+)?)? ?(Z|UTC|GMT|([+-][0-9]{2}(:?[0-9]{2})?))$"
_MONTH_FIRST = "^(0?[1-9]|1[0-2])[-/.](1[3-9]|2[0-9]|3[01])[-/.][0-9]{4}"
_TWO_DIGIT_YEAR = "^[0-9]{1,2}([-/.][0-9]{1,2}[-/.]|.?[A-Za-z]{3}[-/ ]?)[0-9]{2}([ :]|$)"


def parse_date(value: Value, date_format: str | None, max_year: int) -> str:
    """Null if unreadable. A two-digit year falls in the century that ends with `max_year`."""
    dialect, text = value.dialect, value.text
    if value.family in ("date", "absent"):
        return f"cast({value.sql} as date)"
    if value.family == "instant":
        return dialect.convert_to_london_date(value.sql)
    day = _parse_date_text(dialect, text, date_format, max_year)
    time, offset = (dialect.extract_pattern(text, _TIME_WITH_OFFSET, group) for group in (1, 5))
    instant = f"cast({day} as string) || ' ' || {time} || ':00' || coalesce({offset}, '+00:00')"
    # Fast paths by LIKE pattern, for the common shapes to which `date_format` gives no other meaning.
    fast_paths = {}
    if not (date_format or "").startswith("%Y-%d"):
        fast_paths["____-__-__"] = f"try_cast({value.sql} as date)"
        fast_paths["____-__-__ __:__:__"] = f"try_cast(left({value.sql}, 10) as date)"
    if not date_format:
        fast_paths["__/__/____"] = dialect.parse_date(value.sql, ["%d/%m/%Y"])
    cases = [f"when {value.sql} like '{shape}' then {sql}" for shape, sql in fast_paths.items()]
    return f"""case
        {" ".join(cases) if value.family == "text" else ""}
        when {value.sql} is null then null
        when length({text}) > 15 and {dialect.match_pattern(text, _TIME_WITH_OFFSET)}
            then {dialect.convert_to_london_date(f"try_cast({instant} as {dialect.timestamp_type})")}
        else {day}
    end"""


def _parse_date_text(dialect: DuckDbDialect, text: str, date_format: str | None, max_year: int) -> str:
    """A `date_format` replaces the day-first formats; formats with only one meaning still apply."""
    day = dialect.replace_pattern(text, _TIME)
    # Each pattern requires four digits: strptime would read the year 03 as AD 3.
    standard = f"""case
        when {dialect.match_pattern(text, "^[0-9]{8}([.]0)?$")}
            then {dialect.parse_date(f"left({text}, 8)", ["%Y%m%d"])}
        when {dialect.match_pattern(text, "^[0-9]{4}[-/.]")} then {dialect.parse_date(day, _YEAR_FIRST)}
        when {dialect.match_pattern(day, "[0-9]{4}")}
            then {dialect.parse_date(day, _MONTH_NAMED if date_format else _DAY_FIRST + _MONTH_NAMED)}
    end"""
    if not date_format:
        return standard
    parsed = dialect.parse_date(text if "%M" in date_format else day, [date_format])
    if {"%Y", "%m", "%d"} <= set(re.findall("%.", date_format)):
        return f"coalesce({parsed}, {standard})"
    year = f"{max_year} - mod({max_year + 100} - year({parsed}), 100)" if "%y" in date_format else f"year({parsed})"
    # A missing day is the 15th and a missing month is 1 July, so that ages are not biased.
    has_month = "%m" in date_format or "%b" in date_format.lower()
    month, default_day = (f"month({parsed})", "15") if has_month else ("7", "1")
    day = f"day({parsed})" if "%d" in date_format else default_day
    formatted = f"try_cast(lpad(cast({year} as string), 4, '0') || '-' || {month} || '-' || {day} as date)"
    return f"coalesce({formatted}, {standard})"


def validate_date(day: str, column_type: ColumnType) -> str:
    """Null for a placeholder or an impossible date. A period that starts on 1900-01-01 is kept: it has always run."""
    is_real = f"{day} {_VALID_RANGE}"
    if column_type != "period_start":
        is_real += f" and not {_is_placeholder(day)}"
    return f"case when {day} {_RANGE_WITHOUT_PLACEHOLDERS} then {day} when {is_real} then {day} end"


def classify_date(dialect: DuckDbDialect, day: str, text: str, has_format: bool, placeholder_problem: str) -> str:
    """Why the date is unusable: null if it is real or blank, and the SQL `placeholder_problem` for a placeholder."""
    needs_format = f"""
        when {dialect.match_pattern(text, _MONTH_FIRST)} then 'month_first_date'
        when {dialect.match_pattern(text, _TWO_DIGIT_YEAR)} then 'two_digit_year'"""
    return f"""case
        when {day} {_RANGE_WITHOUT_PLACEHOLDERS} or ({day} is null and {text} is null) then null
        when {_is_placeholder(day)} or {dialect.match_pattern(text, _PLACEHOLDER_TEXTS)} then {placeholder_problem}
        when {day} {_VALID_RANGE} then null
        when year({day}) >= 1000 then 'impossible_date'{"" if has_format else needs_format}
        else 'unreadable_date'
    end"""


def _is_placeholder(day: str) -> str:
    # DuckDB would turn a long `in` list into a join, and probe it for every row.
    return f"({day} >= date '2999-01-01' or position(cast({day} as string) in '{' '.join(PLACEHOLDER_DATES)}') > 0)"
