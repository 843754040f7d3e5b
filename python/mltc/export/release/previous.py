"""Finds the counts whose change since an earlier release could disclose a small group."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from mltc.errors import OutputError
from mltc.export.release.files import format_csv, list_intact_files
from mltc.export.release.model import WITHHELD, CountId, Key, Priority, Release, Row, Table
from mltc.export.release.rules import LABEL
from mltc.export.release.tables.hypothesis_tests import TestedTable

type TextRow = dict[str, str]

# With another value for one of these, rows with equal keys describe other patients, or are protected differently.
_FIXED_SETTINGS = (
    *("method", "stratify_by", "age_breaks", "stratum_age", "trajectory_length"),
    *("release_preset", "release_threshold", "release_rounding"),
)
# A block is the rows of a table that agree on these columns. It is one population's counts of every condition.
_BLOCK_COLUMNS = ("stratum", "level", "population", "sex", "characteristic")
# A stratum, ethnic group or condition has a row in these only if it has enough patients to be named.
_NAMING_TABLES = ("stratum_summary", "characteristics", "study_conditions")


class PreviousRelease:
    """An earlier release, which holds rounded counts only."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._tables: dict[str, list[TextRow]] = defaultdict(list)
        files = list_intact_files(directory)
        if "provenance.csv" not in files:
            raise OutputError(f"--previous {directory}: not a release; expected a README.md that lists its files.")
        for name, is_intact in files.items():
            if match := re.fullmatch(r"(\w+?)(_part_\d+_of_\d+)?\.csv", name):
                if not is_intact:
                    raise OutputError(f"--previous {directory}: {name} is missing or was edited.")
                self._tables[match[1]] += _parse_csv((directory / name).read_bytes().decode())

    def validate_settings(self, release: Release) -> None:
        provenance = release.tables["provenance"]
        current, previous = (
            {row["name"]: row["value"] for row in rows}
            for rows in (_parse_csv(format_csv(provenance, provenance.listed_rows)), self._tables["provenance"])
        )
        previous = {"method": '"paper"', "stratum_age": '"median_diagnosis"'} | previous
        if problems := [
            f"--previous {self._directory}: `{name}` was {previous.get(name)} and is now {current[name]}, so "
            "counts cannot be compared. Restore it, or show both releases to the output checker."
            for name in _FIXED_SETTINGS
            if previous.get(name) != current[name]
        ]:
            raise OutputError(*problems)

    def has_other_names(self, release: Release) -> bool:
        for table in map(release.tables.__getitem__, _NAMING_TABLES):
            current, previous = _parse_csv(format_csv(table, table.listed_rows)), self._tables[table.name]
            if {_get_key(table, row) for row in current} != {_get_key(table, row) for row in previous}:
                return True
        return False

    def find_restricted_counts(self, selection: Mapping[Table, list[Row]]) -> Iterator[CountId]:
        """Yield each count that may have changed by less than the threshold, and its statistics, in changed blocks.

        Withholding only the counts that changed would show which ones did, so unchanged ones go with them.
        """
        release = next(iter(selection)).release
        [size] = (
            row["n_patients"] for row in self._tables["characteristics"] if row["sex"] == row["characteristic"] == "all"
        )
        has_similar_size = _is_close(release.tables["characteristics"].index["all", "all", "all"], "n_patients", size)
        for table, rows in selection.items():
            # A default table that had no rows had no file.
            if table.name not in self._tables and not table.is_default:
                continue
            texts = _parse_csv(format_csv(table, rows))
            previous_by_key = defaultdict(list)
            for text in self._tables[table.name]:
                previous_by_key[_get_key(table, text)].append(text)
            changed_blocks = _find_changed_blocks(table, texts, self._tables[table.name])
            truncated_rows = table.list_truncated_rows()
            texts += _parse_csv(format_csv(table, truncated_rows))
            for row, text in zip(rows + truncated_rows, texts, strict=True):
                if _get_block(table, text) in changed_blocks:
                    earlier_rows = previous_by_key[_get_key(table, text)]
                    for column in _find_restricted_columns(row, earlier_rows, has_similar_size):
                        yield table.name, row.key, column


def _find_restricted_columns(row: Row, earlier_rows: list[TextRow], has_similar_size: bool) -> Iterator[str]:
    for column in row.own_count_columns:
        if _could_disclose(row, column, [other.get(column, "") for other in earlier_rows], has_similar_size):
            yield column
    # An unchanged denominator is released again, but its statistics may differ by one patient's values.
    for column, rule in row.table.rules.items():
        if (size_column := rule.sample_size_column) and row[column] not in (None, WITHHELD):
            sizes = filter(str.isdigit, (other.get(size_column, "") for other in earlier_rows))
            if any(_is_close(row, size_column, size) for size in sizes):
                yield column


def _could_disclose(row: Row, column: str, earlier: list[str], has_similar_size: bool) -> bool:
    """`earlier` has one value for each earlier row that `row` may correspond to."""
    if row[column] is WITHHELD:
        # Its row may be listed for its verdict, which could have changed.
        return True
    if not earlier or not all(map(str.isdigit, earlier)):
        # It was small, or was withheld to protect a count that was, or had no row because of its verdict.
        return has_similar_size or _is_close(row, column, str(row.release.policy.threshold))
    is_denominator = row.get_count(column).priority >= (Priority.SUBGROUP,)
    if is_denominator and earlier == [str(row[column])]:
        return False
    return any(_is_close(row, column, value) for value in earlier)


def _is_close(row: Row, column: str, earlier: str) -> bool:
    """Return whether the exact values could differ by less than the threshold, judged from the released ones."""
    policy = row.release.policy
    if row[column] is WITHHELD or not earlier.isdigit():
        return True
    return bool(abs(row[column] - int(earlier)) < policy.threshold + policy.base - 1)


def _find_changed_blocks(table: Table, current: list[TextRow], previous: list[TextRow]) -> set[Key]:
    if isinstance(table, TestedTable):
        # If either release exports only its significant rows, the other rows have nothing to be compared with.
        significant = [[row for row in rows if row["is_significant"] == "true"] for rows in (current, previous)]
        if current == significant[0] or previous == significant[1]:
            current, previous = significant
    ignored_suffixes = ("_id", "_count", "_order")
    columns = [name for name, rule in table.rules.items() if rule is not LABEL and not name.endswith(ignored_suffixes)]
    current_values, previous_values = (
        {(_get_block(table, row), _get_key(table, row), tuple(map(row.get, columns))) for row in rows}
        for rows in (current, previous)
    )
    return {block for block, *_ in current_values ^ previous_values}


def _get_key(table: Table, row: TextRow) -> Key:
    """Clusters are numbered afresh in each run, so a cluster is compared with every cluster of its stratum."""
    return tuple(row[column] for column in table.key if column != "cluster")


def _get_block(table: Table, row: TextRow) -> Key:
    return tuple(row[column] for column in table.key if column in _BLOCK_COLUMNS)


def _parse_csv(text: str) -> list[TextRow]:
    return list(csv.DictReader(io.StringIO(text, newline="")))
