"""The objects that disclosure rules work on: a release, its tables and their rows."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cache, cached_property
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from mltc.config.release import DEFAULT_TABLES
from mltc.stats.suppression import Count, Policy, Sum

type Record = dict[str, Any]
type Key = tuple[Any, ...]
type CountId = tuple[str, Key, str]
"""A table name, a row key and a column name."""


class Marker(Enum):
    WITHHELD = "withheld"


WITHHELD = Marker.WITHHELD
"""A value that exists and is not released. None is a value that does not exist."""


class Priority(IntEnum):
    """Secondary suppression withholds the counts with the lowest priority first."""

    DETAIL = auto()
    MARGIN = auto()
    PAIR = auto()
    TRANSITION = auto()
    TOTAL = auto()
    PREVALENCE = auto()
    TRAJECTORY = auto()
    SUBGROUP = auto()
    STRATUM = auto()
    COHORT = auto()


@dataclass(frozen=True)
class Rule:
    """How one column is released."""

    text: str
    """The rule, for the output checker."""
    compute: Callable[[Row, str], Any]
    inputs: tuple[str, ...] = ()
    """Columns of the same row. The value is withheld if one of them is, and None if one is None or false."""
    create_count: Callable[[Row, str], Count | None] | None = None
    added_as: tuple[pa.DataType, str] | None = None
    """The type and description of a column that `results` lacks."""
    sample_size_column: str | None = None
    """For a statistic of exact values, such as a mean or person-years: the count that it is released with."""


class Estimate(NamedTuple):
    """A released count and the range that its exact value lies in."""

    value: int
    low: int
    high: int


@dataclass(eq=False, slots=True)
class Row:
    """`row[column]` is the released value, available after suppression; `row.exact` is the row of `results`."""

    table: Table
    exact: Record
    key: Key
    counts: dict[str, Count | None] = field(default_factory=dict)
    _values: Record = field(default_factory=dict)

    @property
    def release(self) -> Release:
        return self.table.release

    def find_count(self, column: str) -> Count | None:
        """Return None if the warehouse lacks the column, or the input that it needs."""
        if column not in self.counts:
            rule = self.table.rules.get(column)
            count = self.counts[column] = rule.create_count(self, column) if rule and rule.create_count else None
            if count:
                self.release.owners.setdefault(count, (self, column))
        return self.counts[column]

    @property
    def own_count_columns(self) -> list[str]:
        """The columns whose counts this row created, and does not merely repeat."""
        return [
            column
            for column, count in self.counts.items()
            if count and self.release.owners.get(count) == (self, column)
        ]

    def get_count(self, column: str) -> Count:
        count = self.find_count(column)
        assert count, f"{self.table.name}.{column} is null"
        return count

    def __getitem__(self, column: str) -> Any:
        if column not in self._values:
            self._values[column] = self._compute_value(column)
        return self._values[column]

    def _compute_value(self, column: str) -> Any:
        rule, is_withheld = self.table.rules[column], False
        for name in rule.inputs:
            if (value := self[name]) is None or value is False:
                return None
            is_withheld |= value is WITHHELD
        if rule.sample_size_column and (self.table.name, self.key, column) in self.release.restricted:
            return WITHHELD
        return WITHHELD if is_withheld else rule.compute(self, column)


class Table:
    """The rules for one table of `results`. A column that `columns` does not name is never released."""

    name: ClassVar[str]
    key: ClassVar[tuple[str, ...]]
    order: ClassVar[tuple[str, ...]] = ()
    """The columns to sort by, if not `key`."""
    columns: ClassVar[Mapping[str, Rule]]

    def __init__(self, release: Release, source: DuckDBPyRelation) -> None:
        self.release, self.source = release, source
        self.schema: pa.Schema = source.limit(0).to_arrow_table().schema
        self.rules = {column: rule for column, rule in self.columns.items() if self._has_source(column)}
        self.rows = [
            Row(self, record, self.get_key(record)) for record in self.read_records() if self.has_released_names(record)
        ]

    def _has_source(self, column: str) -> bool:
        rule = self.columns[column]
        return bool(rule.added_as or column in self.schema.names) and all(map(self._has_source, rule.inputs))

    @property
    def is_default(self) -> bool:
        return self.name in DEFAULT_TABLES

    @cached_property
    def count_columns(self) -> list[str]:
        return [column for column, rule in self.rules.items() if rule.create_count]

    def describe_columns(self, descriptions: Mapping[str, str]) -> dict[str, str]:
        """Return the meaning and the rule of each column. `descriptions` are those of `results`."""
        return {
            column: f"{rule.added_as[1] if rule.added_as else descriptions.get(column, '').strip()} {rule.text}".strip()
            for column, rule in self.rules.items()
        }

    def get_key(self, record: Record) -> Key:
        return tuple(record[column] for column in self.key)

    def read_records(self) -> Iterable[Record]:
        """Return the exact rows. Tables that come earlier in the release are available."""
        return self.run_query(f"from source order by {', '.join(self.key)}")

    def has_released_names(self, record: Record) -> bool:
        """Return false if the key names a stratum or condition that has too few patients to be named."""
        return record.get("stratum") not in self.release.unnamed_strata and self.release.unnamed_conditions.isdisjoint(
            record[column] for column in self.key if "condition" in column or column == "outcome"
        )

    def declare_relations(self) -> None:
        """Declare the sums and nestings of the counts, and withhold those that a verdict would narrow."""

    def is_listed(self, row: Row) -> bool:
        """Return whether the row is released. Its existence must say no more than its released values do."""
        return True

    def list_truncated_rows(self) -> list[Row]:
        """Return the rows past a row limit, which may be listed once other counts are withheld."""
        return []

    def is_exported_by_default(self, row: Row) -> bool:
        return True

    def run_query(self, sql: str, **parameters: Any) -> list[Record]:
        connection = self.release.connection
        connection.register("source", self.source)
        records: list[Record] = connection.sql(sql, params=parameters or None).to_arrow_table().to_pylist()
        connection.unregister("source")
        return records

    @cached_property
    def index(self) -> dict[Key, Row]:
        return {row.key: row for row in self.rows}

    @cached_property
    def listed_rows(self) -> list[Row]:
        """Sorted by released values, so that the order discloses nothing."""
        rows = filter(self.is_listed, self.rows)
        return sorted(rows, key=lambda row: [(row[name] is not None, row[name]) for name in self.order or self.key])

    @cached_property
    def listed_rows_by_stratum(self) -> dict[Key, list[Row]]:
        return group_rows(self.listed_rows, "stratum")


@dataclass
class Release:
    """The state that the tables share. `withheld` is complete only after suppression."""

    connection: DuckDBPyConnection
    facts: Record
    """Settings, and facts about the inputs such as `has_deaths`."""
    policy: Policy
    naming_floor: int
    """The patients that a stratum, ethnic group or condition taken from the data needs to be named."""
    restricted: Collection[CountId]
    """The counts and statistics to withhold, and rows to leave out, because of an earlier release."""
    tables: dict[str, Table] = field(default_factory=dict)
    unnamed_strata: set[str] = field(default_factory=set)
    unnamed_conditions: set[str] = field(default_factory=set)
    owners: dict[Count, tuple[Row, str]] = field(default_factory=dict)
    """Every count, with the row and column that created it."""
    sums: list[Sum] = field(default_factory=list)
    withheld: set[Count] = field(default_factory=set)
    _table_totals: dict[Count, list[Count]] = field(default_factory=dict)

    def get_table[T: Table](self, table_class: type[T]) -> T | None:
        table = self.tables.get(table_class.name)
        return table if isinstance(table, table_class) else None

    def get_rows(self, table: str) -> list[Row]:
        return self.tables[table].rows if table in self.tables else []

    def find_row(self, table: str, *key: Any) -> Row | None:
        return self.tables[table].index.get(key) if table in self.tables else None

    def find_count(self, table: str, column: str, *key: Any) -> Count | None:
        row = self.find_row(table, *key)
        return row.find_count(column) if row else None

    def add_sum(self, total: Count | None, parts: Iterable[Count | None], *, is_table_total: bool = False) -> None:
        """Declare that `parts` add up to `total`. `is_table_total` marks a row or column total."""
        if total and (known := [part for part in parts if part]) and known != [total]:
            self.sums.append(Sum(total, known))
            if is_table_total and self.facts["release_preset"] == "opensafely":
                self._table_totals.setdefault(total, known)

    def add_subsets(self, outer: Count | None, *inner: Count | None) -> None:
        """Declare that `inner` are disjoint groups within `outer`, which may have other patients too."""
        known = [part for part in inner if part]
        # Most remainders are far above the threshold, whichever parts are withheld.
        limit = self.policy.threshold + self.policy.base * len(known)
        if outer and known and outer not in known and outer.value - sum(part.value for part in known) < limit:
            self.sums.append(Sum(outer, known, has_remainder=True))

    def add_match(self, first: Count | None, second: Count | None, *, is_equal: bool) -> None:
        """Declare two counts that are equal by definition if `is_equal`, and otherwise nested."""
        if is_equal and first and second and first.value == second.value:
            self.add_sum(first, [second])
        else:
            self.add_subsets(first, second)

    @cached_property
    def _estimate_rounded(self) -> Callable[[int], Estimate]:
        return cache(lambda value: Estimate(self.policy.round(value), *self.policy.get_bounds(value)))

    def estimate_count(self, count: Count) -> Estimate:
        """Return what a reader learns of a released count."""
        if (parts := self._table_totals.get(count)) is None:
            return self._estimate_rounded(count.value)
        shown = [self.estimate_count(part) for part in parts if part not in self.withheld]
        hidden = [part.value for part in parts if part in self.withheld]
        if not shown or any(value >= self.policy.threshold for value in hidden):
            return self._estimate_rounded(count.value)
        value, low, high = map(sum, zip(*shown, strict=True))
        return Estimate(value, low, high + len(hidden) * (self.policy.threshold - 1))


def group_rows(rows: Iterable[Row], *columns: str) -> dict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row.exact[column] for column in columns)].append(row)
    return groups
