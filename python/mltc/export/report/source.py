"""The tables that a report is drawn from, with the names and ordering of their entities."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any, Self

from mltc.config.method import PAPER_PRESETS
from mltc.warehouse import Warehouse

type Row = dict[str, Any]

POOLED = "all"
DEATH = "death"
NOT_APPLICABLE = "–"
TRANSITION_KEY = ("stratum", "from_condition", "to_condition")
# Above this many conditions, only significant results are read, and they are grouped by body system.
LARGE_CONDITION_COUNT = 60
_PAIRWISE_TABLES = ("condition_pairs", "transitions")
_STABILITY_TABLES = ("pair_stability", "transition_stability")


class ReportSource:
    """`load_table` returns a table's rows, or none if it is absent. An older warehouse also lacks some columns."""

    def __init__(self, load_table: Callable[[str], list[Row]], *, is_release: bool = False) -> None:
        self.read_rows = cache(load_table)
        self.is_release = is_release
        self.null_text = "withheld" if is_release else NOT_APPLICABLE

    @classmethod
    def from_warehouse(cls, warehouse: Warehouse) -> Self:
        """Read the `results` schema. Tables are read on first use, so `warehouse` must stay open."""
        warehouse.require_tables("results", "provenance", "stratum_summary", "study_conditions")
        table_names = warehouse.list_tables("results")

        def load_table(name: str) -> list[Row]:
            if name not in table_names:
                return []
            predicate = "true"
            if name in _PAIRWISE_TABLES + _STABILITY_TABLES:
                predicate = "is_tested" if name in _PAIRWISE_TABLES and not source.is_large else "is_significant"
            cursor = warehouse.connection.execute(f"select * from results.{name} where {predicate} order by all")
            columns = [column[0] for column in cursor.description]
            return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]

        source = cls(load_table)
        return source

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings, and input facts such as `has_deaths`. A warehouse without `method` ran the paper's."""
        recorded = {row["name"]: json.loads(row["value"]) for row in self.read_rows("provenance")}
        return recorded if "method" in recorded else {"method": "paper"} | PAPER_PRESETS | recorded

    @property
    def uses_pair_steps(self) -> bool:
        return self.settings.get("trajectory_steps") == "pairs"

    @property
    def has_transitions(self) -> bool:
        """Whether the incidence test ran. It did not before version 0.2."""
        return "transition_alpha" in self.settings

    @property
    def is_large(self) -> bool:
        return len(self.read_rows("study_conditions")) > LARGE_CONDITION_COUNT

    @cached_property
    def conditions(self) -> dict[str, Row]:
        """Conditions by id, ordered by body system and then name, followed by death."""
        rows = [row | {"body_system": row["body_system"] or "Other"} for row in self.read_rows("study_conditions")]
        rows.sort(key=lambda row: (row["body_system"], row["short_name"].casefold()))
        rows.append({"condition": DEATH, "condition_name": "Death", "short_name": "Death", "body_system": "Outcome"})
        return {row["condition"]: row for row in rows}

    @cached_property
    def body_systems(self) -> list[str]:
        return list(dict.fromkeys(row["body_system"] for row in self.conditions.values()))

    @cached_property
    def strata(self) -> dict[str, Row]:
        rows = sorted(self.read_rows("stratum_summary"), key=lambda row: row["stratum_number"])
        return {row["stratum"]: row for row in rows}

    def get_clusters(self, stratum: str = POOLED) -> list[Row]:
        return self.sort_by_stratum(row for row in self.read_rows("clusters") if stratum in (POOLED, row["stratum"]))

    def get_significant(self, table: str, stratum: str | None = None) -> list[Row]:
        return [row for row in self.read_rows(table) if row.get("is_significant") and stratum in (None, row["stratum"])]

    def sort_by_stratum(self, rows: Iterable[Row]) -> list[Row]:
        """Sort by stratum, with pooled rows first, and then by cluster."""
        numbers = {stratum: row["stratum_number"] for stratum, row in self.strata.items()}
        return sorted(rows, key=lambda row: (numbers.get(row["stratum"], 0), row.get("cluster") or 0))

    def get_name(self, condition: str) -> str:
        return self.conditions[condition]["condition_name"] if condition in self.conditions else condition

    def get_short_name(self, condition: str) -> str:
        return self.conditions[condition]["short_name"]

    def get_stratum_name(self, stratum: str) -> str:
        if stratum == POOLED:
            return "All patients"
        return self.strata[stratum]["stratum_name"] if stratum in self.strata else stratum

    def get_cluster_label(self, row: Row) -> str:
        return f"{self.get_stratum_name(row['stratum'])}, cluster {row['cluster']}"

    def get_null_text(self, row: Row, column: str) -> str:
        return NOT_APPLICABLE if column in row.get("blank_columns", ()) else self.null_text

    def format_number(self, value: float | None, template: str = "{:,}") -> str:
        return self.null_text if value is None else template.format(value)


def group_rows(rows: Iterable[Row], *columns: str) -> defaultdict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[column] for column in columns) if columns[1:] else row[columns[0]]].append(row)
    return groups


def sort_descending(rows: Iterable[Row], column: str) -> list[Row]:
    """Nulls come last, in their original order, which says nothing about a withheld value."""
    return sorted(rows, key=lambda row: (row.get(column) is None, -(row.get(column) or 0)))


def sum_column(rows: Iterable[Row], column: str) -> int | None:
    """Return None if any value is null."""
    values = [row.get(column) for row in rows]
    return None if None in values else sum(filter(None, values))


def get_path(trajectory: Row) -> list[str]:
    return [condition for position in range(1, 6) if (condition := trajectory.get(f"condition_{position}"))]


def split_directions(pair: Row) -> list[Row]:
    """Return a pair's two directions, each with the patient count and median gap of that direction alone."""
    return [
        pair
        | {
            "from_condition": pair[f"condition_{first}"],
            "to_condition": pair[f"condition_{second}"],
            "n_patients": pair.get(f"n_{first}_first"),
            "n_reversed": pair.get(f"n_{second}_first"),
            "median_years": pair.get(f"median_{first}_first_years"),
            "is_allowed": pair["direction"] != f"{second}_to_{first}",
        }
        for first, second in ("ab", "ba")
    ]


def get_pair_steps(source: ReportSource, stratum: str | None = None) -> list[Row]:
    """Return the allowed directions of the significant pairs."""
    pairs = source.get_significant("condition_pairs", stratum)
    return [step for pair in pairs for step in split_directions(pair) if step["is_allowed"]]


def pivot_rows(rows: Iterable[Row], column: str) -> dict[tuple[str, ...], Row]:
    """Merge each transition's rows into one, in which `risk` at a `column` value of 5 is named `5_risk`."""
    return {
        key: group[0]
        | {f"{row[column]}_{name}": value for row in group for name, value in row.items()}
        | {"blank_columns": {f"{row[column]}_{name}" for row in group for name in row.get("blank_columns", ())}}
        for key, group in group_rows(rows, *TRANSITION_KEY).items()
    }
