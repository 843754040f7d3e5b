"""The SQL functions in which DuckDB and Spark differ, for parsing raw values."""

import glob
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import override


class DuckDbDialect:
    timestamp_type = "timestamptz"
    unnest_template = "unnest([{}])"

    def quote_identifier(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def quote_literal(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def quote_literals(self, texts: Iterable[str]) -> str:
        return ", ".join(map(self.quote_literal, texts))

    def quote_pattern(self, pattern: str) -> str:
        return self.quote_literal(pattern)

    def match_pattern(self, text: str, pattern: str) -> str:
        return f"regexp_matches({text}, {self.quote_pattern(pattern)})"

    def replace_pattern(self, text: str, pattern: str, replacement: str = "") -> str:
        return f"regexp_replace({text}, {self.quote_pattern(pattern)}, '{replacement}', 'g')"

    def extract_pattern(self, text: str, pattern: str, group: int = 0) -> str:
        return f"nullif(regexp_extract({text}, {self.quote_pattern(pattern)}, {group}), '')"

    def trim_to_null(self, text: str) -> str:
        # `trim` is slow, and few values need it.
        is_trimmed = f"{text} between '!' and '~' and not (suffix({text}, ' ') or suffix({text}, chr(160)))"
        return f"case when {is_trimmed} then {text} else nullif(trim({text}), '') end"

    def normalize_unicode(self, text: str) -> str:
        return f"nfc_normalize({text})"

    def parse_date(self, text: str, formats: Sequence[str]) -> str:
        """The date in the first strftime format that fits the whole text, or null."""
        return f"cast(try_strptime({text}, [{self.quote_literals(formats)}]) as date)"

    def convert_to_london_date(self, instant: str) -> str:
        """Midnight in UTC and midnight in the UK both keep their day, wherever the study runs."""
        return f"cast(timezone('Europe/London', {instant}) as date)"


class SparkDialect(DuckDbDialect):
    """Assumes a session in UTC with ANSI mode off."""

    timestamp_type = "timestamp"
    unnest_template = "explode(array({}))"

    @override
    def quote_identifier(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    @override
    def quote_literal(self, text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    @override
    def quote_pattern(self, pattern: str) -> str:
        # In Java, `$` also matches before a final line break, and `.` stops at more than a line feed.
        return self.quote_literal("(?d)" + pattern.replace("$", r"\z"))

    @override
    def match_pattern(self, text: str, pattern: str) -> str:
        return f"regexp_like({text}, {self.quote_pattern(pattern)})"

    @override
    def replace_pattern(self, text: str, pattern: str, replacement: str = "") -> str:
        return f"regexp_replace({text}, {self.quote_pattern(pattern)}, '{replacement}')"

    @override
    def trim_to_null(self, text: str) -> str:
        spaces = " \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
        return f"nullif(btrim({text}, '{spaces}'), '')"

    @override
    def normalize_unicode(self, text: str) -> str:
        # Spark has no function for this, but ships ICU.
        return f"case when {text} is not null then reflect('com.ibm.icu.text.Normalizer', 'compose', {text}, false) end"

    @override
    def parse_date(self, text: str, formats: Sequence[str]) -> str:
        # strptime takes a run of spaces for one, and a single digit for a two-digit year.
        text = rf"trim(regexp_replace({text}, '[ \t-\r]+', ' '))"
        if "%y" in "".join(formats):
            text = f"regexp_replace({text}, '(?<![0-9])[0-9](?![0-9])', '0$0')"
        attempts = [f"try_to_timestamp({text}, {self.quote_literal(_to_java_format(each))})" for each in formats]
        return f"cast(coalesce({', '.join(attempts)}) as date)"

    @override
    def convert_to_london_date(self, instant: str) -> str:
        return f"cast(from_utc_timestamp({instant}, 'Europe/London') as date)"


DUCKDB, SPARK = DuckDbDialect(), SparkDialect()


def render_parquet_scan(paths: Iterable[Path]) -> str:
    """A FROM item for DuckDB, which takes every path as a glob."""
    patterns = DUCKDB.quote_literals(glob.escape(str(path)) for path in paths)
    return f"read_parquet([{patterns}], hive_partitioning = false, union_by_name = true)"


def _to_java_format(date_format: str) -> str:
    """A number may lack its leading zero, unless it is adjacent to another number."""
    fixed = {"%Y": "yyyy", "%y": "yy", "%b": "MMM", "%B": "MMMM", "%f": "SSSSSS", "%p": "a"}
    numbers = {"%m": "M", "%d": "d", "%H": "H", "%I": "h", "%M": "m", "%S": "s"}
    tokens = ["", *re.findall("%.|[^%]+", " ".join(date_format.split())), ""]
    java = ""
    for previous, token, following in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token in numbers:
            java += numbers[token] * (2 if re.search("%[YymdHIMSf]", previous + following) else 1)
        else:
            java += fixed.get(token) or "'" + token.replace("'", "''") + "'"
    return java
