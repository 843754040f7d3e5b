"""Rules for trajectories, and for how their patients nest in the other tables."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations, pairwise
from typing import Any, ClassVar

from mltc.export.release.model import WITHHELD, Key, Priority, Record, Release, Row, Rule, Table
from mltc.export.release.rules import (
    MEDIAN_MULTIPLE,
    combine_verdicts,
    copy_if,
    copy_labels,
    derive_percent,
    derive_ratio_interval,
    derive_value,
    get_log_variance,
    protect_count,
    replace_count,
    rescale_estimate,
    rescale_variance,
    round_statistic,
)
from mltc.export.release.tables.cohort import find_stratum_size
from mltc.export.release.tables.hypothesis_tests import get_step_verdict
from mltc.stats.suppression import Count

DEATH = "death"
PATH_COLUMNS = tuple(f"condition_{position}" for position in range(1, 6))
CLUSTER_NUMBER = derive_value(
    "Renumbered if any trajectory is left out.",
    lambda row: get_trajectories(row.release).cluster_numbers.get((row.exact["stratum"], row.exact["cluster"])),
)


def get_path(record: Record) -> list[str]:
    return [record[column] for column in PATH_COLUMNS if record[column]]


def find_deaths(release: Release, stratum: str = "all") -> Count | None:
    level = "cohort" if stratum == "all" else "stratum"
    return release.find_count("baseline_characteristics", "n_patients", level, stratum, "died", "all")


def find_diagnosed(release: Release, stratum: str, condition: str, column: str = "n_patients") -> Count | None:
    if condition == DEATH:
        return find_deaths(release, stratum)
    return release.find_count("prevalence", column, "cohort" if stratum == "all" else "stratum", stratum, condition)


def find_pair_counts(release: Release, stratum: str, earlier: str, later: str) -> list[Count | None]:
    """Return the patients with both conditions, those with them in this order, and those in the reverse order."""
    row = release.find_row("condition_pairs", stratum, *sorted([earlier, later]))
    orders = ["n_a_first", "n_b_first"] if earlier < later else ["n_b_first", "n_a_first"]
    return [row.find_count(column) if row else None for column in ("n_both", *orders)]


def nest_followers(row: Row) -> None:
    """Declare every count that contains the patients who follow the trajectory of `row`."""
    release, stratum, path = row.release, row.exact["stratum"], get_path(row.exact)
    followers = row.get_count("n_patients")
    # Under the paper's rules a step needs no gap, and transitions have their own time at risk.
    has_gaps = release.facts["method"] == "incidence"
    for index, condition in enumerate(path):
        release.add_subsets(find_diagnosed(release, stratum, condition), followers)
        if has_gaps and index:
            release.add_subsets(find_diagnosed(release, stratum, condition, "n_incident"), followers)
    for earlier, later in combinations(path, 2):
        both, in_order, in_reverse = find_pair_counts(release, stratum, earlier, later)
        release.add_subsets(both, followers, in_reverse)
        if has_gaps:
            release.add_subsets(in_order, followers)
            for population in (stratum, "all"):
                release.add_subsets(
                    release.find_count("transitions", "n_events", population, earlier, later), followers
                )


def _judge_steps(table: str, get_stratum: Callable[[Row], str]) -> Rule:
    def compute(row: Row) -> Any:
        steps = [step for step in pairwise(get_path(row.exact)) if table == "transitions" or DEATH not in step]
        return combine_verdicts(get_step_verdict(row.release, table, get_stratum(row), *step) for step in steps)

    return derive_value(f"From the released rows of `{table}`.", compute)


# The variance is about the sum of the reciprocals of the two event counts, so this bounds both from below.
_PREFIX_RATIO = rescale_estimate(
    float,
    "n_patients",
    is_safe=lambda row: get_log_variance(row, "prefix_rate_ratio") <= 1 / row.release.policy.threshold,
)


def _rescale_prefix_ratio(row: Row, column: str) -> Any:
    facts = row.release.facts
    if (
        facts["trajectory_steps"] == "pairs"
        and facts["prefix_trajectories"] != "all"
        and row["is_supported"] is not True
    ):
        return row["is_supported"] or None
    return _PREFIX_RATIO.compute(row, column)


class Trajectories(Table):
    name = "trajectories"
    key = ("stratum", *PATH_COLUMNS)
    order = ("trajectory_id",)
    columns: ClassVar = {
        **copy_labels("stratum"),
        "trajectory_id": derive_value("Renumbered if any row is left out.", lambda row: row.exact["released_id"]),
        **copy_labels(*PATH_COLUMNS, "trajectory_name", "has_inverse_step"),
        "n_patients": protect_count(priority=Priority.TRAJECTORY),
        "cluster": CLUSTER_NUMBER,
        "silhouette": copy_if("Needs every trajectory.", lambda row: get_trajectories(row.release).is_complete),
        **{f"median_step_{step}_years": round_statistic("n_patients", MEDIAN_MULTIPLE) for step in range(1, 5)},
        "n_deaths": replace_count(
            protect_count("n_patients"), lambda row: row.get_count("n_patients") if DEATH in row.key[1:] else None
        ),
        "mortality_percent": derive_percent("n_deaths", "n_patients"),
        "n_long_stay": protect_count("n_patients"),
        "long_stay_percent": derive_percent("n_long_stay", "n_patients"),
        "is_supported": _judge_steps("transitions", lambda _: "all"),
        "has_significant_pairs": _judge_steps("condition_pairs", lambda row: row["stratum"]),
        **derive_ratio_interval(
            "prefix_rate_ratio",
            Rule(_PREFIX_RATIO.text, _rescale_prefix_ratio, _PREFIX_RATIO.inputs),
            rescale_variance("prefix_rate_ratio", lambda count: 1 / count, "n_patients"),
        ),
    }

    @cached_property
    def floor(self) -> int:
        return self.release.policy.get_listing_floor(self.release.facts["min_trajectory_patients"])

    @cached_property
    def is_complete(self) -> bool:
        """Whether every trajectory is certain to be released. It does not depend on whether any is left out."""
        return self.floor <= self.release.facts["min_trajectory_patients"] and not self.release.restricted

    def read_records(self) -> Iterator[Record]:
        # A row would show that a patient follows the trajectory, so a withheld one has none.
        records = self.run_query("from source where n_patients >= $floor order by trajectory_id", floor=self.floor)
        released_id = 0
        for record in filter(self.has_released_names, records):
            if (self.name, self.get_key(record), "n_patients") not in self.release.restricted:
                released_id += 1
                yield record | {"released_id": released_id}

    @cached_property
    def steps(self) -> set[Key]:
        """The stratum and the two conditions of each step. The trajectories imply that these are significant."""
        return {(row.exact["stratum"], *step) for row in self.rows for step in pairwise(get_path(row.exact))}

    @cached_property
    def cluster_numbers(self) -> dict[Key, int]:
        """With trajectories left out, the order and gaps of the study's own numbers would disclose them."""
        sizes: Counter[Key] = Counter()
        for row in self.rows:
            sizes[row.exact["stratum"], row.exact["cluster"]] += self.release.policy.round(row.exact["n_patients"])
        if self.is_complete:
            return {key: key[1] for key in sizes}
        numbers, last_numbers = {}, Counter[str]()
        for key, _ in sizes.most_common():
            last_numbers[key[0]] += 1
            numbers[key] = last_numbers[key[0]]
        return numbers

    @cached_property
    def largest_by_order(self) -> dict[Key, Count]:
        """The largest trajectory with two conditions in a given order, by stratum and conditions."""
        rows = sorted(self.rows, key=lambda row: row.exact["n_patients"])
        return {
            (row.exact["stratum"], *pair): row.get_count("n_patients")
            for row in rows
            for pair in combinations(get_path(row.exact), 2)
        }

    def declare_relations(self) -> None:
        release = self.release
        for row in self.rows:
            stratum = row.exact["stratum"]
            nest_followers(row)
            release.add_subsets(find_stratum_size(release, stratum), row.get_count("n_patients"))
            release.add_subsets(find_deaths(release, stratum), row.find_count("n_deaths"))
        for (stratum, earlier, later), followers in self.largest_by_order.items():
            if earlier < later and (reverse := self.largest_by_order.get((stratum, later, earlier))):
                release.add_subsets(find_pair_counts(release, stratum, earlier, later)[0], followers, reverse)


def get_trajectories(release: Release) -> Trajectories:
    table = release.get_table(Trajectories)
    assert table
    return table


def sum_released(rows: list[Row]) -> Any:
    counts = [row["n_patients"] for row in rows]
    return WITHHELD if WITHHELD in counts else sum(counts)
