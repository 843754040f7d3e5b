"""Rules for the survival of the patients in each cluster."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar

from mltc.export.release.model import WITHHELD, Record, Row, Rule, group_rows
from mltc.export.release.rules import (
    MAX_ROUNDING_POINTS,
    Z_95,
    add_interval,
    copy_labels,
    derive_rate_interval,
    derive_value,
    protect_count,
    replace_count,
    round_person_years,
)
from mltc.export.release.tables.clusters import KEY, KEY_COLUMNS, ClusterTable, get_cluster
from mltc.export.release.tables.trajectories import DEATH, get_trajectories
from mltc.stats.suppression import Count

_CLUSTER_NAME = derive_value("", lambda row: get_cluster(row).exact["cluster_name"])


class SurvivalTable(ClusterTable):
    """Survival leaves out the patients whose only trajectories in the cluster end in death."""

    def has_released_names(self, record: Record) -> bool:
        cluster = self.release.find_row("clusters", record["stratum"], record["cluster"])
        return bool(cluster and any(DEATH not in member.key[1:] for member in cluster.exact["members"]))


def _protect_survival_count(cluster_column: str, whole: str | None = None) -> Rule:
    def find_equal_count(row: Row) -> Count | None:
        cluster, is_complete = get_cluster(row), get_trajectories(row.release).is_complete
        has_death_step = not is_complete or any(DEATH in member.key[1:] for member in cluster.exact["members"])
        return (
            None
            if row.release.facts.get("include_death_step") and has_death_step
            else cluster.find_count(cluster_column)
        )

    return replace_count(protect_count(whole), find_equal_count)


def _get_survival_totals(row: Row) -> Row:
    return row.release.tables["cluster_survival_rates"].index[row.key[:2]]


class ClusterSurvivalRates(SurvivalTable):
    name = "cluster_survival_rates"
    key = KEY
    columns: ClassVar = {
        **KEY_COLUMNS,
        **copy_labels("stratum_name"),
        "cluster_name": _CLUSTER_NAME,
        "n_patients": _protect_survival_count("n_unique_patients"),
        "n_deaths": _protect_survival_count("n_deaths", "n_patients"),
        "person_years": round_person_years("n_patients"),
        **derive_rate_interval("mortality_rate", "n_deaths", "person_years"),
    }

    def declare_relations(self) -> None:
        for row in self.rows:
            cluster = get_cluster(row)
            self.release.add_subsets(cluster.get_count("n_unique_patients"), row.get_count("n_patients"))
            self.release.add_subsets(cluster.get_count("n_deaths"), row.get_count("n_deaths"))
            for member in cluster.exact["members"]:
                if DEATH not in member.key[1:] and not cluster.exact["is_one_trajectory"]:
                    self.release.add_subsets(row.get_count("n_patients"), member.get_count("n_patients"))


def _list_shown_years(row: Row) -> list[Row]:
    """Return the rows of the cluster whose counts are released, up to and including `row`."""
    rows = (row.table.index[*row.key[:2], year] for year in range(row.exact["year"] + 1))
    return [earlier for earlier in rows if earlier["n_at_risk"] is not WITHHELD]


def _compute_life_table(row: Row, shift: int = 0) -> tuple[float, float]:
    """Return the survival and Greenwood's variance of its log, with `shift` more deaths than were released."""
    counts = [
        (other["n_at_risk"] - shift, other["n_deaths_so_far"] + shift if other["year"] else 0)
        for other in _list_shown_years(row)
    ]
    survival, variance = 1.0, 0.0
    for (entering, earlier_deaths), (remaining, later_deaths) in pairwise(counts):
        deaths = later_deaths - earlier_deaths
        # Patients who are censored in an interval are at risk for half of it.
        exposed = (entering + remaining + deaths) / 2
        survival *= 1 - deaths / exposed
        variance += deaths / exposed / (exposed - deaths)
    return survival, variance


def _compute_survival(row: Row) -> Any:
    survival, shift = _compute_life_table(row)[0], row.release.policy.base // 2
    change = max(abs(_compute_life_table(row, side * shift)[0] - survival) for side in (-1, 1))
    return survival if 100 * change <= MAX_ROUNDING_POINTS else WITHHELD


def _compute_survival_limit(row: Row, side: int) -> float:
    survival, variance = _compute_life_table(row)
    return float(survival ** math.exp(side * Z_95 * math.sqrt(variance) / math.log(survival))) if variance else 1.0


class ClusterSurvival(SurvivalTable):
    name = "cluster_survival"
    key = (*KEY, "year")
    columns: ClassVar = {
        **KEY_COLUMNS,
        **copy_labels("stratum_name"),
        "cluster_name": _CLUSTER_NAME,
        **copy_labels("year"),
        "n_at_risk": replace_count(
            protect_count(),
            lambda row: None if row.exact["year"] else _get_survival_totals(row).get_count("n_patients"),
        ),
        "n_deaths": derive_value(
            "The deaths since the last year that is shown.",
            lambda row: row["n_deaths_so_far"] - (_list_shown_years(row)[-2]["n_deaths_so_far"] or 0),
            "n_deaths_so_far",
        ),
        "n_deaths_so_far": protect_count(),
        **add_interval(
            "survival",
            derive_value("A life table of the released counts.", _compute_survival, "n_at_risk"),
            _compute_survival_limit,
        ),
    }

    def read_records(self) -> Iterator[Record]:
        """Every year of the study has a row: the last row of `results` would give the longest follow-up."""
        facts = self.release.facts
        records = {(record["stratum"], record["cluster"], record["year"]): record for record in super().read_records()}
        for (stratum, cluster, year), first in records.items():
            if year == 0:
                yield first | {"n_deaths_so_far": None}
                for later in range(1, int(facts["study_end"][:4]) - int(facts["study_start"][:4]) + 2):
                    yield records.get((stratum, cluster, later), first | {"year": later, "n_at_risk": 0})

    def declare_relations(self) -> None:
        """A year is shown once enough have died and been censored since the last, with enough of each to come."""
        is_small = self.release.policy.is_small_difference
        for first, *later_rows in group_rows(self.rows, *KEY).values():
            all_deaths = _get_survival_totals(first).get_count("n_deaths")
            last_at_risk, last_deaths = first.exact["n_at_risk"], 0
            for row in later_rows:
                at_risk, deaths = row.get_count("n_at_risk"), row.get_count("n_deaths_so_far")
                at_risk.requires.append(deaths)
                deaths.requires += [at_risk, all_deaths]
                if (
                    at_risk.value < self.release.policy.threshold
                    or is_small([deaths.value], [last_deaths])
                    or is_small([all_deaths.value], [deaths.value])
                    or is_small([last_at_risk, last_deaths], [at_risk.value, deaths.value])
                    or is_small([at_risk.value, deaths.value], [all_deaths.value])
                ):
                    self.release.withheld.add(deaths)
                else:
                    last_at_risk, last_deaths = at_risk.value, deaths.value
