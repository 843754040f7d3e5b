"""Rules for the tables that describe the cohort."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import combinations, pairwise, product
from typing import ClassVar

from mltc.export.release.model import Key, Priority, Record, Release, Row, Rule, Table, group_rows
from mltc.export.release.rules import (
    LARGE_SAMPLE_MULTIPLE,
    copy_labels,
    derive_percent,
    derive_value,
    protect_count,
    replace_count,
    round_mean_and_sd,
    round_person_years,
)
from mltc.stats.suppression import Count

POOLED_GROUP = "unknown_or_rare"
COHORT_CODE_STEP = 3
type Traits = dict[str, str]


def get_group_size(release: Release, sex: str = "all", column: str = "n_patients") -> Count:
    return release.tables["characteristics"].index[sex, "all", "all"].get_count(column)


def find_stratum_size(release: Release, stratum: str) -> Count | None:
    """The pooled stratum `all` is the cohort."""
    return release.find_count("stratum_summary", "n_patients", stratum) or (
        get_group_size(release) if stratum == "all" else None
    )


def list_margins(traits: Traits) -> Iterator[Key]:
    """Yield the key of each row of `characteristics` that contains all patients with `traits`."""
    categories = [("all", "all"), *(item for item in traits.items() if item[0] != "sex")]
    for sex, category in product(dict.fromkeys(["all", traits.get("sex", "all")]), categories):
        yield sex, *category


def list_age_groups(age_breaks: list[int]) -> list[str]:
    if not age_breaks:
        return ["all_ages"]
    middle = [f"{low}_to_{high - 1}" for low, high in pairwise(age_breaks)]
    return [f"under_{age_breaks[0]}", *middle, f"{age_breaks[-1]}_plus"]


def _count_released(table: str, is_counted: Callable[[Row], object] = bool) -> Rule:
    """The study's own tallies would disclose the rows that are left out."""

    def compute(row: Row, column: str) -> int | None:
        rows = row.release.tables[table].listed_rows_by_stratum.get((row["stratum"],), [])
        return None if row.exact[column] is None else sum(bool(is_counted(other)) for other in rows)

    return Rule(f"Counts the released rows of `{table}`.", compute)


class StratumSummary(Table):
    name = "stratum_summary"
    key = ("stratum",)
    order = ("stratum_number",)
    columns: ClassVar = {
        **copy_labels("stratum"),
        "stratum_number": derive_value("", lambda row: row.exact["released_number"]),
        **copy_labels("stratum_name"),
        "n_patients": protect_count(priority=Priority.STRATUM),
        "person_years": round_person_years("n_patients"),
        # The numbers of tests are not released: in a sparse stratum they describe the rows that are left out.
        "significant_pair_count": _count_released("condition_pairs", lambda pair: pair["is_significant"]),
        "inverse_pair_count": _count_released(
            "condition_pairs", lambda pair: pair["is_significant"] and pair["association"] == "inverse"
        ),
        "directed_pair_count": _count_released(
            "condition_pairs", lambda pair: pair["direction"] in ("a_to_b", "b_to_a")
        ),
        "significant_transition_count": _count_released("transitions", lambda row: row["is_significant"]),
        "trajectory_count": _count_released("trajectories"),
        "cluster_count": _count_released("clusters"),
    }

    def read_records(self) -> Iterator[Record]:
        # Sex and age give the same strata whoever is in them. Any other stratum exists because a patient is in it.
        has_fixed_strata = set(self.release.facts["stratify_by"]) <= {"sex", "age"}
        released_number = 0
        for record in self.run_query("from source order by stratum_number"):
            if has_fixed_strata or record["n_patients"] >= self.release.naming_floor:
                released_number += 1
            else:
                self.release.unnamed_strata.add(record["stratum"])
            yield record | {"released_number": released_number}

    def has_released_names(self, record: Record) -> bool:
        """Unnamed strata are parts of the released totals, so they keep their counts until `is_listed`."""
        return True

    def is_listed(self, row: Row) -> bool:
        return row.exact["stratum"] not in self.release.unnamed_strata

    def declare_relations(self) -> None:
        parts = defaultdict(list)
        for row in self.rows:
            for margin in list_margins(get_characteristics(self.release).traits[row.exact["stratum"]]):
                parts[margin].append(row.get_count("n_patients"))
        for margin, counts in parts.items():
            total = self.release.find_count("characteristics", "n_patients", *margin)
            self.release.add_sum(total, counts, is_table_total=True)


def _rank_category(row: Row) -> tuple[int, ...]:
    sex, characteristic, category = row.key
    if characteristic == "all":
        return (Priority.COHORT,) if sex == "all" else (Priority.SUBGROUP, 1)
    if sex != "all" and {"sex", characteristic.replace("age_group", "age")} <= set(row.release.facts["stratify_by"]):
        return (Priority.SUBGROUP, 0)
    # Both sexes then give up the same category.
    size = row.table.index["all", characteristic, category].exact["n_patients"]
    return Priority.TOTAL if sex == "all" else Priority.MARGIN, row.release.policy.round(size)


class Characteristics(Table):
    name = "characteristics"
    key = ("sex", "characteristic", "category")
    columns: ClassVar = {
        **copy_labels(*key),
        "n_patients": protect_count(priority=_rank_category),
        "percent": derive_percent("n_patients", lambda row: get_group_size(row.release, row["sex"])),
        # In a small group, the mean and SD of small integers show that no patient has some number of conditions.
        **round_mean_and_sd("conditions", "n_patients", LARGE_SAMPLE_MULTIPLE, "n_multimorbid"),
        "n_multimorbid": replace_count(
            protect_count("n_patients", priority=_rank_category),
            lambda row: row.get_count("n_patients") if row.release.facts["min_condition_count"] >= 2 else None,
        ),
        "multimorbid_percent": derive_percent("n_multimorbid", "n_patients"),
        "n_physical_mental": protect_count("n_multimorbid", priority=_rank_category),
        "physical_mental_percent": derive_percent("n_physical_mental", "n_patients"),
    }
    _MEASURES = ("n_patients", "n_multimorbid", "n_physical_mental")

    @cached_property
    def categories(self) -> dict[str, list[str]]:
        """The same whoever is in the cohort, except for the ethnic groups that are large enough to name."""
        facts = self.release.facts
        categories = {
            "sex": ["male", "female"] if "sex" in facts["stratify_by"] else ["male", "female", "unknown"],
            "age_group": list_age_groups(facts["age_breaks"]),
        }
        if facts["has_deprivation"]:
            categories["deprivation_quintile"] = [*"12345", "unknown"]
        if facts["has_ethnic_group"]:
            named = self.run_query(
                """
                from source
                where sex = 'all' and characteristic = 'ethnic_group' and n_patients >= $floor
                    and category not in ('unknown', $pooled)
                order by category
                """,
                floor=self.release.naming_floor,
                pooled=POOLED_GROUP,
            )
            categories["ethnic_group"] = [*(record["category"] for record in named), POOLED_GROUP]
        return categories

    def pool_category(self, characteristic: str, category: str) -> str:
        is_rare = characteristic == "ethnic_group" and category not in self.categories["ethnic_group"]
        return POOLED_GROUP if is_rare else category

    @cached_property
    def traits(self) -> dict[str, Traits]:
        """The categories that all patients of a stratum share, read from its id: `male_45_plus_deprivation_1`."""
        stratify_by = self.release.facts["stratify_by"]
        prefixes = {"sex": "", "age_group": "", "deprivation_quintile": "deprivation_", "ethnic_group": "ethnic_group_"}
        traits: dict[str, Traits] = {}
        for row in self.release.get_rows("stratum_summary"):
            remainder, found = row.exact["stratum"] + "_", {}
            for name, prefix in prefixes.items():
                if name.replace("age_group", "age") in stratify_by and name in self.categories:
                    matches = [value for value in self.categories[name] if remainder.startswith(f"{prefix}{value}_")]
                    found[name] = max(matches, key=len, default=self.categories[name][-1])
                    remainder = remainder.removeprefix(f"{prefix}{found[name]}_")
            traits[row.exact["stratum"]] = found
        return traits

    def read_records(self) -> Iterable[Record]:
        pairs = [(name, value) for name, values in self.categories.items() if name != "sex" for value in values]
        records: dict[Key, Record] = {
            (sex, *pair): dict(zip(self.key, (sex, *pair), strict=True))
            | dict.fromkeys(self._MEASURES, 0)
            | {"mean_conditions": None, "sd_conditions": None}
            for sex, pair in product(["all", *self.categories["sex"]], [("all", "all"), *pairs])
        }
        for record in super().read_records():
            category = self.pool_category(record["characteristic"], record["category"])
            target = records[record["sex"], record["characteristic"], category]
            if category == POOLED_GROUP:
                target |= {measure: target[measure] + record[measure] for measure in self._MEASURES}
            else:
                target |= record
        return records.values()

    def declare_relations(self) -> None:
        for measure in self._MEASURES:
            for pair, rows in group_rows(self.rows, "characteristic", "category").items():
                parts = [row.get_count(measure) for row in rows if row.exact["sex"] != "all"]
                self.release.add_sum(self.index["all", *pair].get_count(measure), parts, is_table_total=True)
            for (sex, characteristic), rows in group_rows(self.rows, "sex", "characteristic").items():
                total, parts = get_group_size(self.release, sex, measure), [row.get_count(measure) for row in rows]
                self.release.add_sum(total, parts, is_table_total=characteristic == "age_group")


def get_characteristics(release: Release) -> Characteristics:
    table = release.get_table(Characteristics)
    assert table
    return table


def _find_equal_remainder(row: Row) -> Count | None:
    """The last step leaves the cohort; a step before one that excludes nobody leaves the same patients."""
    if (following := row.table.index.get((row.exact["step"] + 1,))) is None:
        return get_group_size(row.release)
    return following.get_count("n_remaining") if following.exact["n_excluded"] is None else None


class CohortFlow(Table):
    name = "cohort_flow"
    key = ("step",)
    columns: ClassVar = {
        **copy_labels("step", "description"),
        "n_remaining": replace_count(protect_count(priority=Priority.TOTAL), _find_equal_remainder),
        "n_excluded": protect_count(priority=Priority.MARGIN),
        **copy_labels("is_applied"),
    }

    def read_records(self) -> Iterator[Record]:
        for record in super().read_records():
            # Warehouses of 0.1.0 lack `is_applied`.
            is_applied = record["step"] != COHORT_CODE_STEP or self.release.facts["cohort"] != "everyone"
            yield record if record.get("is_applied", is_applied) else record | {"n_excluded": None}

    def declare_relations(self) -> None:
        for first, last in combinations(range(len(self.rows)), 2):
            excluded = [row.find_count("n_excluded") for row in self.rows[first + 1 : last + 1]]
            total, remaining = (self.rows[index].get_count("n_remaining") for index in (first, last))
            self.release.add_sum(total, [remaining, *excluded], is_table_total=True)


class ConditionCounts(Table):
    name = "condition_counts"
    key = ("sex", "conditions")
    columns: ClassVar = {
        **copy_labels(*key),
        "n_patients": protect_count(
            lambda row: get_group_size(row.release, row.exact["sex"]),
            priority=lambda row: (Priority.DETAIL, row.exact["sex"] == "all"),
        ),
        "percent": derive_percent("n_patients", lambda row: get_group_size(row.release, row["sex"])),
    }

    def read_records(self) -> Iterator[Record]:
        counts = {(record["sex"], record["conditions"]): record["n_patients"] for record in super().read_records()}
        sexes = ["all", *get_characteristics(self.release).categories["sex"]]
        minimum = min(self.release.facts["min_condition_count"], 6)
        for sex, band in product(sexes, sorted({band for _, band in counts})):
            is_possible = int(band[0]) >= minimum
            yield {"sex": sex, "conditions": band, "n_patients": counts.get((sex, band), 0) if is_possible else None}

    def declare_relations(self) -> None:
        release = self.release
        for (band,), rows in group_rows(self.rows, "conditions").items():
            parts = [row.find_count("n_patients") for row in rows if row.exact["sex"] != "all"]
            release.add_sum(self.index["all", band].find_count("n_patients"), parts, is_table_total=True)
        for (sex,), rows in group_rows(self.rows, "sex").items():
            single, multiple = (
                [row.find_count("n_patients") for row in rows if (row.exact["conditions"] >= "2") == is_multiple]
                for is_multiple in (False, True)
            )
            total, multimorbid = get_group_size(release, sex), get_group_size(release, sex, "n_multimorbid")
            release.add_sum(total, single + multiple)
            release.add_sum(total, [*single, multimorbid])
            release.add_sum(multimorbid, multiple)
