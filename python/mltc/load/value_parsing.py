"""SQL expressions that give a source column its declared type. A column that has that type is passed through."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from mltc.config.code_systems import SYSTEM_SPELLINGS
from mltc.load.dialects import DuckDbDialect

NULL_TEXT = "cast(null as string)"

type TypeFamily = Literal["text", "integer", "float", "date", "instant", "other", "absent"]
# `unpadded` is text in which 007 equals 7; in `padded` they differ.
type KeyStyle = Literal["integer", "unpadded", "padded"]


@dataclass(frozen=True)
class Value:
    """An SQL expression, the family of its type, and the dialect that it is written in."""

    sql: str
    family: TypeFamily
    dialect: DuckDbDialect

    @property
    def text(self) -> str:
        """Trimmed, and null if blank."""
        if self.family == "text":
            return self.dialect.trim_to_null(self.sql)
        if self.family != "float":
            return f"cast({self.sql} as string)"
        # Above 2^53 a float has lost digits, so it gets an exponent, which makes it unreadable as an id.
        # NaN is found as text: Parquet's statistics omit it, and DuckDB trusts them in `isnan`.
        number = f"cast({self.sql} as double)"
        return f"""case
            when abs({number}) < {2**53} and {number} = floor({number}) then cast(cast({self.sql} as bigint) as string)
            when abs({number}) < 1e7 then cast({self.sql} as string)
            when {number} is not null then nullif(replace(lower(printf('%e', {number})), 'infinity', 'inf'), 'nan')
        end"""

    @property
    def untrimmed_text(self) -> str:
        """Has no `case` for a text column, so DuckDB evaluates functions of it once per dictionary entry."""
        return self.sql if self.family == "text" else self.text

    def map_values(self, meanings: Mapping[str, str | None]) -> Self:
        quote = self.dialect.quote_literal
        cases = " ".join(
            f"when {quote(given.strip().lower())} then {'null' if meaning is None else quote(meaning)}"
            for given, meaning in meanings.items()
        )
        return type(self)(f"case lower({self.text}) {cases} else {self.text} end", "text", self.dialect)


def expand_spellings(meanings: Mapping[str, str | None]) -> dict[str, str | None]:
    """Adds other spellings of each number and date. Unmapped, `1.0` would be male where the study maps 1 to female."""
    expanded: dict[str, str | None] = {}
    for value, meaning in meanings.items():
        spellings = []
        if number := re.fullmatch(r"([0-9]+)([.]0+)?", value):
            spellings = [form.format(int(number[1])) for form in ("{}", "{:02}", "{}.0", "{}.00")]
        elif day := re.fullmatch("([0-9]{4})-([0-9]{2})-([0-9]{2})", value):
            days = [value, day.expand(r"\1\2\3"), day.expand(r"\3/\2/\1")]
            spellings = [each + time for each in days for time in ("", " 00:00", " 00:00:00", "T00:00:00")]
        expanded |= dict.fromkeys(spellings, meaning)
    return expanded | dict(meanings)


def parse_key(value: Value, style: KeyStyle) -> str:
    """`123.0` is 123, and so is `00123` unless the style is `padded`. A rounded `1.23E+11` is null."""
    dialect, text = value.dialect, value.text
    if style == "integer":
        return f"cast({value.sql} as bigint)"
    if value.family in ("integer", "absent"):
        return text
    if style == "padded":
        digits = dialect.replace_pattern(text, "^[+]|[.]0*$")
    else:
        digits = f"coalesce(nullif({dialect.replace_pattern(text, '^[+0]+|[.]0*$')}, ''), '0')"
    # Most ids are already canonical, and skip the patterns.
    is_canonical = f"{value.sql} >= '1' and {value.sql} not like '%.%' and {value.sql} not like '%+%'"
    return f"""case
        {f"when {is_canonical} then {text}" if value.family == "text" else ""}
        when {dialect.match_pattern(text, "^[+]?[0-9]+([.]0*)?$")} then {digits}
        when not {dialect.match_pattern(text, "^[0-9]([.,][0-9]+[eE][+]?|[eE][+])[0-9]+$")} then {text}
    end"""


def parse_label(value: Value) -> str:
    """`01` and `1.0` equal `1`."""
    return value.dialect.replace_pattern(value.untrimmed_text, "^[ 0]+|([.]0*)? *$")


def parse_text(value: Value) -> str:
    """`1.0` equals `1`, and a combining accent equals the composed letter."""
    dialect, text = value.dialect, value.text
    if value.family in ("integer", "absent"):
        return text
    return f"coalesce({dialect.extract_pattern(text, '^(-?[0-9]+)[.]0+$', 1)}, {dialect.normalize_unicode(text)})"


def parse_integer(value: Value) -> str:
    """Text that is not a non-negative integer gives -1, to distinguish it from a blank."""
    if value.family in ("integer", "absent"):
        return f"cast({value.sql} as bigint)"
    return f"""case
        when {value.dialect.match_pattern(value.text, "^[0-9]{1,18}([.]0*)?$")}
            then cast(cast({value.text} as decimal(18, 0)) as bigint)
        when {value.text} is not null then -1
    end"""


def parse_year(value: Value, offset: int) -> str:
    """Adds `offset` to years in [0, 9999]; gives -1 for other values."""
    year = parse_integer(value)
    return f"case when {year} between 0 and 9999 then {year} + {offset} when {year} is not null then -1 end"


def parse_code_system(value: Value, default: str | None) -> str:
    """Spelled as code lists spell it."""
    dialect = value.dialect
    fallback = dialect.quote_literal(default) if default else NULL_TEXT
    if value.family == "absent":
        return fallback
    given = dialect.replace_pattern(f"lower({value.untrimmed_text})", "[.]0$")
    known = dialect.replace_pattern(given, "[^a-z0-9]|codes?")
    for system, pattern in SYSTEM_SPELLINGS.items():
        if pattern != system:
            known = dialect.replace_pattern(known, f"^({pattern})$", system)
    known = dialect.extract_pattern(known, f"^({'|'.join(SYSTEM_SPELLINGS)})$")
    return f"coalesce({known}, nullif({dialect.replace_pattern(given, ' codes *$|[^a-z0-9]')}, ''), {fallback})"


def match_values(value: Value, accepted: Sequence[str]) -> str:
    """Whether the value is one of `accepted`, ignoring case and leading zeros. Null if it is blank."""
    accepted = [each.strip().lower() for each in accepted]
    if value.family == "integer" and (numbers := [each for each in accepted if re.fullmatch("-?[0-9]+", each)]):
        return f"{value.sql} in ({', '.join(numbers)})"
    literals = value.dialect.quote_literals(accepted)
    return f"""case
        when cast({value.sql} as string) in ({literals}) then true
        when lower({value.text}) in ({literals}) then true
        else {parse_key(value, "unpadded")} in ({literals})
    end"""
