"""Rules for the prevalence of conditions."""

from collections.abc import Iterator
from functools import cache
from typing import ClassVar

from mltc.codelists import load_builtin_conditions
from mltc.export.release.model import Priority, Record, Release, Row, Rule, Table, group_rows
from mltc.export.release.rules import copy_labels, derive_percent, protect_count, replace_count, share_count
from mltc.export.release.tables.cohort import find_stratum_size, get_characteristics, get_group_size
from mltc.stats.suppression import Count


def find_population_size(row: Row) -> Count | None:
    level, population = row.exact["level"], row.exact["population"]
    return find_stratum_size(row.release, population) if level == "stratum" else get_group_size(row.release, population)


def find_only_sex(release: Release, condition: str) -> str | None:
    """Return the only sex that can have `condition`. `method: paper` ignores it, so its results do not say."""
    row = release.find_row("study_conditions", condition)
    if row and release.facts["method"] == "paper":
        return row.exact.get("sex") or _load_builtin_sexes().get(condition)
    return row.exact["sex"] if row else None


@cache
def _load_builtin_sexes() -> dict[str, str | None]:
    return {row.condition: row.sex for row in load_builtin_conditions()}


def _rank_prevalence(row: Row) -> tuple[int, ...]:
    """Totals give way to the strata, whose pairs need these counts."""
    sex_rank = (Priority.TOTAL, 1) if "sex" in row.release.facts["stratify_by"] else (Priority.MARGIN,)
    return {"stratum": (Priority.PREVALENCE,), "sex": sex_rank, "cohort": (Priority.TOTAL, 0)}[row.exact["level"]]


def _protect_prevalence(column: str, whole: str) -> Rule:
    """A single-sex condition has one count for the cohort and for that sex."""

    def find_equal_count(row: Row) -> Count | None:
        if column == "n_incident" and not row.release.facts["use_earlier_records"]:
            return row.find_count("n_patients")
        return row.table.index[row.exact["equal_key"]].find_count(column) if "equal_key" in row.exact else None

    def rank(row: Row) -> tuple[int, ...]:
        return _rank_prevalence(row) if column == "n_patients" else (Priority.MARGIN, *_rank_prevalence(row))

    return replace_count(protect_count(whole, priority=rank), find_equal_count)


class Prevalence(Table):
    name = "prevalence"
    key = ("level", "population", "condition")
    columns: ClassVar = {
        **copy_labels(*key, "condition_name", "body_system"),
        "n_population": share_count(find_population_size),
        "n_patients": _protect_prevalence("n_patients", "n_population"),
        "n_with_earlier_record": _protect_prevalence("n_with_earlier_record", "n_patients"),
        "percent": derive_percent("n_patients", "n_population"),
        "n_prevalent": _protect_prevalence("n_prevalent", "n_patients"),
        "n_incident": _protect_prevalence("n_incident", "n_patients"),
    }
    _MEASURES = ("n_patients", "n_with_earlier_record", "n_prevalent", "n_incident")

    def read_records(self) -> Iterator[Record]:
        release = self.release
        if release.facts["use_earlier_records"] and "n_prevalent" in self.rules:
            # It differs from `n_prevalent` only by the few patients whose recurring condition was confirmed later.
            del self.rules["n_with_earlier_record"]
        for record in super().read_records():
            is_rare = record["level"] == "cohort" and record["n_patients"] < release.naming_floor
            if is_rare and release.facts.get("condition_set"):
                release.unnamed_conditions.add(record["condition"])
            yield record if release.facts["use_earlier_records"] else record | {"n_prevalent": None}

    def is_listed(self, row: Row) -> bool:
        return row.exact["level"] != "stratum" or row.exact["population"] not in self.release.unnamed_strata

    def declare_relations(self) -> None:
        release, traits = self.release, get_characteristics(self.release).traits
        is_by_sex = "sex" in release.facts["stratify_by"]
        for (condition,), rows in group_rows(self.rows, "condition").items():
            cohort = self.index["cohort", "all", condition]
            sexes = {sex: self.index["sex", sex, condition] for sex in ("male", "female")}
            strata = [row for row in rows if row.exact["level"] == "stratum"]
            strata_by_sex = {sex: [row for row in strata if traits[row.key[1]].get("sex") == sex] for sex in sexes}
            self._remove_structural_zeros(cohort, sexes, strata_by_sex)
            for measure in self._MEASURES:
                total, sex_counts = cohort.find_count(measure), [row.find_count(measure) for row in sexes.values()]
                if is_by_sex:
                    release.add_sum(total, sex_counts, is_table_total=True)
                    for sex, row in sexes.items():
                        parts = [stratum.find_count(measure) for stratum in strata_by_sex[sex]]
                        release.add_sum(row.find_count(measure), parts, is_table_total=True)
                else:
                    release.add_subsets(total, *sex_counts)
                release.add_sum(total, [row.find_count(measure) for row in strata], is_table_total=True)
        for row in self.rows:
            release.add_sum(row.find_count("n_patients"), map(row.find_count, ("n_prevalent", "n_incident")))

    def _remove_structural_zeros(self, cohort: Row, sexes: dict[str, Row], strata: dict[str, list[Row]]) -> None:
        if not (sex := find_only_sex(self.release, cohort.exact["condition"])):
            return
        if cohort.exact["n_patients"] - sexes[sex].exact["n_patients"] < self.release.policy.threshold:
            other_sex = "male" if sex == "female" else "female"
            for row in (sexes[other_sex], *strata[other_sex]):
                row.exact |= dict.fromkeys(self._MEASURES)
            # The count that the strata add up to stands for both.
            copy, original = (cohort, sexes[sex]) if strata[sex] else (sexes[sex], cohort)
            copy.exact["equal_key"] = original.key
