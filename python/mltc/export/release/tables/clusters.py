"""Rules for clusters. Their composition is rebuilt from the released trajectories."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, ClassVar

import pyarrow as pa

from mltc.export.release.model import WITHHELD, Key, Priority, Record, Release, Row, Rule, Table, group_rows
from mltc.export.release.rules import (
    add_column,
    copy_labels,
    derive_percent,
    derive_percent_interval,
    derive_rate_interval,
    derive_value,
    protect_count,
    replace_count,
    round_mean_and_sd,
    round_person_years,
    share_count,
)
from mltc.export.release.tables.cohort import find_stratum_size, get_group_size
from mltc.export.release.tables.hypothesis_tests import get_step_verdict
from mltc.export.release.tables.trajectories import (
    CLUSTER_NUMBER,
    DEATH,
    find_deaths,
    get_path,
    get_trajectories,
    sum_released,
)
from mltc.stats.suppression import Count

KEY = ("stratum", "cluster")
KEY_COLUMNS = {**copy_labels("stratum"), "cluster": CLUSTER_NUMBER}
_SUMMED_PATIENTS = derive_value(
    "The sum over the released trajectories.", lambda row: sum_released(row.exact["members"])
)


def _group_trajectories(release: Release) -> dict[Key, list[Row]]:
    return group_rows(release.get_rows("trajectories"), *KEY)


def get_cluster(row: Row) -> Row:
    return row.release.tables["clusters"].index[row.key[:2]]


class ClusterTable(Table):
    """A cluster with no released trajectory has no rows."""

    def has_released_names(self, record: Record) -> bool:
        key = record["stratum"], record["cluster"]
        return record["cluster"] is None or key in get_trajectories(self.release).cluster_numbers


class ClusterConditions(ClusterTable):
    name = "cluster_conditions"
    key = (*KEY, "condition")
    columns = KEY_COLUMNS | copy_labels("condition", "condition_name", "body_system", "trajectory_count", "percent")

    def read_records(self) -> Iterator[Record]:
        clusters = _group_trajectories(self.release)
        counts = Counter((*key, name) for key, rows in clusters.items() for row in rows for name in get_path(row.exact))
        for record in super().read_records():
            if count := counts[key := self.get_key(record)]:
                yield record | {"trajectory_count": count, "percent": 100 * count / len(clusters[key[:2]])}


class ClusterSystems(ClusterTable):
    name = "cluster_systems"
    key = (*KEY, "body_system")
    columns = KEY_COLUMNS | copy_labels("body_system", "slot_count", "percent")

    def read_records(self) -> Iterator[Record]:
        for key, rows in group_rows(self.release.get_rows("cluster_conditions"), *KEY).items():
            counts: Counter[str] = Counter()
            for row in rows:
                counts[row.exact["body_system"]] += row.exact["trajectory_count"]
            for system, count in counts.items():
                shares = {"slot_count": count, "percent": 100 * count / counts.total()}
                yield dict(zip(self.key, (*key, system), strict=True)) | shares


def _is_directed(row: Row) -> Any:
    stratum, _, earlier, later = row.key
    if later == DEATH:
        return True
    table = "transitions" if row.release.facts["trajectory_steps"] == "transitions" else "condition_pairs"
    is_reversible = get_step_verdict(row.release, table, stratum, later, earlier)
    return WITHHELD if is_reversible is WITHHELD else not is_reversible


class ClusterSteps(ClusterTable):
    name = "cluster_steps"
    key = (*KEY, "from_condition", "to_condition")
    columns: ClassVar = {
        **KEY_COLUMNS,
        **copy_labels("from_condition", "to_condition", "association"),
        "is_directed": derive_value("From the released pairs or transitions.", _is_directed),
        **copy_labels("trajectory_count"),
        "n_patients_summed": _SUMMED_PATIENTS,
    }

    def read_records(self) -> Iterator[Record]:
        members = defaultdict(list)
        for row in self.release.get_rows("trajectories"):
            for step in pairwise(get_path(row.exact)):
                members[row.exact["stratum"], row.exact["cluster"], *step].append(row)
        for record in super().read_records():
            if rows := members.get(self.get_key(record)):
                yield record | {"trajectory_count": len(rows), "members": rows}


def _protect_outcome(
    name: str, whole: str = "n_unique_patients", priority: Priority = Priority.MARGIN
) -> dict[str, Rule]:
    return {
        f"n_{name}": protect_count(whole, priority=priority),
        **derive_percent_interval(f"{name}_percent", f"n_{name}", "n_unique_patients"),
    }


def _find_certain_deaths(row: Row) -> Count | None:
    """If every trajectory of the cluster ends in death, so does every patient's follow-up."""
    ends_in_death = all(DEATH in member.key[1:] for member in row.exact["members"])
    return row.get_count("n_unique_patients") if ends_in_death and get_trajectories(row.release).is_complete else None


def _derive_cluster_name(conditions: list[Row]) -> str:
    """The two leading body systems. A condition without a system counts as its own."""
    counts: Counter[str] = Counter()
    for record in (row.exact for row in conditions):
        has_system = record["body_system"] not in (None, "Other")
        counts[record["body_system" if has_system else "condition_name"]] += record["trajectory_count"]
    first, *others = sorted(counts, key=lambda label: (-counts[label], label))
    systems = {row.exact["body_system"] for row in conditions}
    labels = [first, *(label.lower() if label in systems else label for label in others[:1])]
    return ("; " if any(" and " in label for label in labels) else " and ").join(labels)


class Clusters(ClusterTable):
    name = "clusters"
    key = KEY
    columns: ClassVar = {
        **KEY_COLUMNS,
        **copy_labels("cluster_name", "trajectory_count"),
        "n_patients_summed": _SUMMED_PATIENTS,
        "n_unique_patients": protect_count(priority=Priority.PREVALENCE),
        **round_mean_and_sd("age", "n_unique_patients"),
        **_protect_outcome("autism"),
        **_protect_outcome("psychotropic_medication"),
        **_protect_outcome("hospitalised"),
        **_protect_outcome("long_stay", priority=Priority.PAIR),
        **_protect_outcome("long_stay_under_90", whole="n_long_stay"),
        "n_deaths": replace_count(protect_count("n_unique_patients", priority=Priority.MARGIN), _find_certain_deaths),
        **derive_percent_interval("deaths_percent", "n_deaths", "n_unique_patients"),
        "person_years": round_person_years("n_unique_patients"),
        **derive_rate_interval("mortality_rate", "n_deaths", "person_years"),
    }

    def read_records(self) -> Iterator[Record]:
        members = _group_trajectories(self.release)
        conditions = group_rows(self.release.get_rows("cluster_conditions"), *KEY)
        for record in filter(self.has_released_names, super().read_records()):
            key = record["stratum"], record["cluster"]
            if not get_trajectories(self.release).is_complete:
                record["cluster_name"] = _derive_cluster_name(conditions[key])
            # These counts can be null because no record matches, so a blank would distinguish zero from small.
            record |= {column: record.get(column) or 0 for column in ("n_autism", "n_psychotropic_medication")}
            yield record | {
                "is_one_trajectory": record["trajectory_count"] == 1 and get_trajectories(self.release).is_complete,
                "trajectory_count": len(members[key]),
                "members": members[key],
            }

    def declare_relations(self) -> None:
        release = self.release
        for row in self.rows:
            stratum = row.exact["stratum"]
            release.add_subsets(find_stratum_size(release, stratum), row.get_count("n_unique_patients"))
            release.add_subsets(find_deaths(release, stratum), row.find_count("n_deaths"))
            release.add_subsets(row.find_count("n_hospitalised"), row.find_count("n_long_stay"))
            for member in row.exact["members"]:
                for outer, inner in (("n_unique_patients", "n_patients"), ("n_deaths",) * 2, ("n_long_stay",) * 2):
                    if row.exact["is_one_trajectory"]:
                        release.add_sum(row.find_count(outer), [member.find_count(inner)])
                    else:
                        release.add_subsets(row.find_count(outer), member.find_count(inner))


def _find_all_deaths(row: Row) -> Count | None:
    if row.exact["cluster"] is not None:
        return get_cluster(row).find_count("n_deaths")
    table = row.release.get_table(CausesOfDeath)
    assert table
    return table.cohort_deaths


class CausesOfDeath(ClusterTable):
    name = "causes_of_death"
    key = (*KEY, "chapter")
    columns: ClassVar = {
        **KEY_COLUMNS,
        **copy_labels("chapter", "chapter_name"),
        "n_deaths": protect_count("n_all_deaths", priority=lambda row: (Priority.DETAIL, row.exact["cluster"] is None)),
        "n_all_deaths": add_column(pa.int64(), "Deaths from any cause.", share_count(_find_all_deaths)),
        "percent": derive_percent("n_deaths", "n_all_deaths"),
    }

    @cached_property
    def cohort_deaths(self) -> Count:
        total = sum(row.exact["n_deaths"] for row in self.rows if row.exact["cluster"] is None)
        return find_deaths(self.release) or Count(total, (Priority.TOTAL,), [get_group_size(self.release)])

    def declare_relations(self) -> None:
        for rows in group_rows(self.rows, *KEY).values():
            self.release.add_sum(rows[0].find_count("n_all_deaths"), [row.get_count("n_deaths") for row in rows])
        for row in self.rows:
            in_cohort = self.index[None, None, row.exact["chapter"]]
            self.release.add_subsets(in_cohort.get_count("n_deaths"), row.get_count("n_deaths"))
