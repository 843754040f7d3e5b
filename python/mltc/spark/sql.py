"""Paths as Spark SQL."""

import re

from mltc.load.dialects import SPARK


def format_parquet_relation(*urls: str) -> str:
    """Return a FROM item for Parquet files of one directory. Hadoop treats every path as a glob pattern."""
    escaped = [re.sub(r"[\\*?\[\]{},]", r"\\\g<0>", url).rpartition("/") for url in urls]
    return "parquet." + SPARK.quote_identifier(escaped[0][0] + "/{" + ",".join(name for *_, name in escaped) + "}")
