"""Rules for Table 1."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import ClassVar

from mltc.export.release.model import WITHHELD, Key, Priority, Record, Row, Rule, Table, group_rows
from mltc.export.release.rules import (
    LARGE_SAMPLE_MULTIPLE,
    MEDIAN_MULTIPLE,
    QUARTILE_MULTIPLE,
    copy_labels,
    derive_percent,
    derive_value,
    protect_count,
    round_statistic,
    share_count,
)
from mltc.export.release.tables.cohort import COHORT_CODE_STEP, get_characteristics, list_margins
from mltc.export.release.tables.prevalence import find_population_size
from mltc.stats.suppression import Count

# Table 1 keeps the commonest conditions; `prevalence` has them all.
MAX_CONDITIONS = 50
_DEMOGRAPHICS = ("sex", "ethnic_group", "deprivation_quintile")
_PREVALENCE_COLUMNS = {"prevalent_condition": "n_prevalent", "incident_condition": "n_incident"}
_OWN_COUNT = protect_count("n_population", priority=lambda row: (Priority.MARGIN, row.key[2] == "died"))


def _find_population_size(row: Row) -> Count | None:
    if row.exact["level"] != "comparison":
        return find_population_size(row)
    return row.table.index["comparison", "comparison", "patients", "all"].find_count("n_patients")


def _create_count(row: Row, column: str) -> Count | None:
    level, population, characteristic, category = row.key
    release = row.release
    if characteristic == "patients":
        return Count(row.exact[column], (Priority.TOTAL,)) if level == "comparison" else find_population_size(row)
    if level != "comparison" and characteristic in _PREVALENCE_COLUMNS:
        return release.find_count("prevalence", _PREVALENCE_COLUMNS[characteristic], level, population, category)
    if characteristic == "prevalent_condition" and not release.facts["use_earlier_records"]:
        return None
    if level == "cohort" and characteristic in _DEMOGRAPHICS:
        key = (category, "all", "all") if characteristic == "sex" else ("all", characteristic, category)
        return release.find_count("characteristics", column, *key)
    if level == "stratum" and (trait := get_characteristics(release).traits[population].get(characteristic)):
        return find_population_size(row) if trait == category else None
    assert _OWN_COUNT.create_count
    return _OWN_COUNT.create_count(row, column)


def _get_row_order(row: Row) -> int | None:
    assert isinstance(row.table, BaselineCharacteristics)
    return row.table.row_orders.get(row.key[2:])


class BaselineCharacteristics(Table):
    name = "baseline_characteristics"
    key = ("level", "population", "characteristic", "category")
    order = ("row_order", "population_order")
    columns: ClassVar = {
        # Both orders are recomputed, because those of `results` depend on exact counts.
        **copy_labels(*key, "population_name", "population_order"),
        "row_order": derive_value("Conditions are ranked by released count; withheld ones come last.", _get_row_order),
        **copy_labels("label"),
        "n_population": share_count(_find_population_size),
        "n_patients": Rule(_OWN_COUNT.text, _OWN_COUNT.compute, create_count=_create_count),
        "percent": derive_percent("n_patients", "n_population"),
        **dict.fromkeys(["mean", "sd"], round_statistic("n_population", LARGE_SAMPLE_MULTIPLE, sd_column="sd")),
        "median": round_statistic("n_population", MEDIAN_MULTIPLE),
        **dict.fromkeys(["lower_quartile", "upper_quartile"], round_statistic("n_population", QUARTILE_MULTIPLE)),
    }

    def read_records(self) -> Iterator[Record]:
        characteristics = get_characteristics(self.release)
        records = self.run_query("from source order by row_order, population_order")
        populations = {
            record["population_order"]: record for record in records if record["characteristic"] == "patients"
        }
        listed_orders = [order for order, record in populations.items() if self._is_listed_population(record)]
        for name, group in groupby(records, lambda record: record["characteristic"]):
            cells: dict[Key, Record] = {}
            for record in group:
                key = characteristics.pool_category(name, record["category"]), record["population_order"]
                cells[key] = (
                    record | {"n_patients": cells[key]["n_patients"] + record["n_patients"]} if key in cells else record
                )
            for category in self._list_categories(name, cells):
                for order, population in populations.items():
                    record = cells.get((category, order), population | {"n_patients": 0})
                    label = category[0].upper() + category[1:].replace("_", " ")
                    yield record | {
                        "characteristic": name,
                        "category": category,
                        "label": label if name in _DEMOGRAPHICS else record["label"],
                        "population_order": listed_orders.index(order) + 1 if order in listed_orders else None,
                    }

    def _list_categories(self, characteristic: str, cells: dict[Key, Record]) -> list[str]:
        if characteristic in _DEMOGRAPHICS:
            return get_characteristics(self.release).categories[characteristic]
        if characteristic not in _PREVALENCE_COLUMNS:
            return ["all"]
        conditions = {category for (category, _), record in cells.items() if record["level"] == "cohort"}
        return sorted(conditions - self.release.unnamed_conditions)

    @cached_property
    def row_orders(self) -> dict[Key, int]:
        """By characteristic and category, without conditions past MAX_CONDITIONS. Available after suppression."""

        def get_rank(row: Row) -> int:
            return 0 if row["n_patients"] in (None, WITHHELD) else -row["n_patients"]

        keys: list[Key] = []
        cohort_rows = (row for row in self.rows if row.exact["level"] == "cohort")
        for (name,), rows in group_rows(cohort_rows, "characteristic").items():
            # The sort is stable, so ties stay alphabetical.
            ranked = sorted(rows, key=get_rank)[:MAX_CONDITIONS] if name in _PREVALENCE_COLUMNS else rows
            keys += [row.key[2:] for row in ranked]
        return {key: order for order, key in enumerate(keys, 1)}

    def _is_listed_population(self, record: Record) -> bool:
        """An empty population has no rows in `results`, so a small one must have none either."""
        is_named = record["population"] not in self.release.unnamed_strata
        return is_named and record["n_population"] >= self.release.policy.threshold

    def is_listed(self, row: Row) -> bool:
        return row.exact["population_order"] is not None and row["row_order"] is not None

    def list_truncated_rows(self) -> list[Row]:
        return [row for row in self.rows if row["row_order"] is None]

    def declare_relations(self) -> None:
        release, traits = self.release, get_characteristics(self.release).traits
        parts = defaultdict(list)
        for (level, population, name), rows in group_rows(self.rows, "level", "population", "characteristic").items():
            counts = {row.exact["category"]: row.find_count("n_patients") for row in rows}
            if name in _DEMOGRAPHICS and level != "cohort":
                release.add_sum(rows[0].find_count("n_population"), counts.values())
            if level == "stratum" and name == "died":
                parts[release.find_count(self.name, "n_patients", "cohort", "all", name, "all"), name].append(
                    counts["all"]
                )
            if level == "stratum" and name in _DEMOGRAPHICS and name not in traits[population]:
                stratum_margins = set(list_margins(traits[population]))
                for category, count in counts.items():
                    for margin in list_margins(traits[population] | {name: category}):
                        if margin not in stratum_margins:
                            parts[release.find_count("characteristics", "n_patients", *margin), name].append(count)
            if level == "comparison" and name == "incident_condition":
                for condition, count in counts.items():
                    prevalent = release.find_count(
                        self.name, "n_patients", level, population, "prevalent_condition", condition
                    )
                    release.add_subsets(rows[0].find_count("n_population"), count, prevalent)
            if level == "comparison" and name == "patients":
                excluded = release.find_count("cohort_flow", "n_excluded", COHORT_CODE_STEP)
                is_equal = not release.facts["enter_at_cohort_record"] and not release.facts["min_condition_count"]
                release.add_match(excluded, counts["all"], is_equal=is_equal)
        for (total, name), stratum_counts in parts.items():
            release.add_sum(total, stratum_counts, is_table_total=name == "died")
