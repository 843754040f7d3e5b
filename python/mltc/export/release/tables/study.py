"""Rules for the tables that describe the study and hold no counts."""

import json
import re
from collections.abc import Iterator
from typing import ClassVar

from mltc.export.release.model import WITHHELD, Marker, Record, Row, Table
from mltc.export.release.rules import MAX_ROUNDING_FACTOR, MAX_ROUNDING_POINTS, copy_labels, derive_value
from mltc.export.release.tables.hypothesis_tests import MAX_TESTED_ROWS, TestedTable
from mltc.export.release.tables.trajectories import get_trajectories

# None of these can hold a path, a code or a value from the data. Other settings are not released.
_RELEASED_SETTINGS = {
    *("method", "layout", "cohort", "cohort_cases", "drop_conditions", "only_conditions", "comparison_group"),
    *("entry", "min_age", "washout_days", "enter_at_cohort_record", "censor_at_deregistration", "use_earlier_records"),
    *("min_condition_count", "stratify_by", "stratum_age", "age_breaks", "adjust_for", "long_stay_days"),
    *("min_gap_days", "min_pair_patients", "association_test", "correction", "pair_alpha", "positive_only"),
    *("direction_alpha", "transition_alpha", "min_rate_ratio", "trajectory_steps", "include_death_step"),
    *("trajectory_length", "min_trajectory_patients", "edge_frequency", "condition_similarity", "cluster_count"),
    *("min_trajectories_to_split", "resamples", "random_seed", "release_preset", "max_unscreened_conditions"),
    *("prefix_trajectories", "ignore_code_systems", "condition_set_code_system", "exclude_chapters", "phecode_level"),
}
# Settings that take a keyword or a path.
_KEYWORDS = {"replicate": "paper", "condition_set": "icd10_categories"}
# The notes on absent inputs. The others hold counts, or say which counts are zero.
_INPUT_NOTE = re.compile(r"(SYNTHETIC DATA|Filtered extract|No [A-Za-z ]+): [A-Za-z ,.]+")


def replace_path(value: object, keyword: str) -> object:
    return value if value in (None, keyword) else "file"


def _get_has_codes(row: Row) -> bool | Marker:
    """Without a list, `has_codes` says whether any record names the condition, which separates zero from small."""
    prevalence = row.release.find_row("prevalence", "cohort", "all", *row.key)
    is_count_released = prevalence and prevalence["n_patients"] not in (None, WITHHELD)
    # An older warehouse lacks `has_list`.
    return True if row.exact.get("has_list", row.exact.get("uses_builtin_codes")) or is_count_released else WITHHELD


class StudyConditions(Table):
    name = "study_conditions"
    key = ("condition",)
    columns: ClassVar = {
        **copy_labels("condition", "condition_name", "short_name", "body_system", "is_mental", "sex"),
        "has_codes": derive_value("Withheld unless a list covers it or its count is released.", _get_has_codes),
        **copy_labels("uses_builtin_codes", "recurrence_min_days", "recurrence_max_days"),
    }


class Provenance(Table):
    name = "provenance"
    key = ("kind", "name")
    columns = copy_labels("kind", "name", "value")

    def read_records(self) -> Iterator[Record]:
        facts, policy = self.release.facts, self.release.policy
        for record in super().read_records():
            kind = record["kind"]
            is_flag = kind == "input" and record["value"] in ("true", "false")
            if is_flag or kind == "package" or (kind, record["name"]) == ("code_lists", "sha256"):
                yield record
        settings = {name: facts[name] for name in _RELEASED_SETTINGS & facts.keys()}
        settings |= {name: facts[name][:4] for name in ("study_start", "study_end")}
        settings |= {name: replace_path(facts.get(name), keyword) for name, keyword in _KEYWORDS.items()}
        settings |= {"release_threshold": policy.threshold, "release_rounding": policy.base}
        for name, value in settings.items():
            yield {"kind": "setting", "name": name, "value": json.dumps(value, ensure_ascii=False)}


class Notes(Table):
    name = "notes"
    key = ()
    columns = copy_labels("stratum", "note")

    def read_records(self) -> Iterator[Record]:
        notes = [record["note"] for record in self.run_query("from source where stratum is null order by note")]
        for note in (*filter(_INPUT_NOTE.fullmatch, notes), *self._describe_rules()):
            yield {"stratum": None, "note": note}

    def _describe_rules(self) -> Iterator[str]:
        release = self.release
        threshold, base = release.policy.threshold, release.policy.base
        if base < 5:
            yield "WEAK ROUNDING: subtraction may give back small counts."
        yield (
            f"Counts of patients and person-years are rounded to the nearest {base}. Counts under {threshold}, zero "
            "included, are withheld, as are others that would give them away, so withheld does not always mean small."
        )
        yield (
            "Percentages, rates, ratios, intervals and p-value bands come from the rounded counts, so they differ "
            "from the exact results. One is withheld if rounding could move it by more than a factor of "
            f"{MAX_ROUNDING_FACTOR}, or a percentage by more than {MAX_ROUNDING_POINTS} points."
        )
        if release.facts["release_preset"] == "opensafely":
            yield (
                "Totals over sexes, age groups, strata and steps of the cohort flow are sums of the rounded cells, and "
                "leave out small ones. Beside a large withheld cell, the total is rounded by itself."
            )
        yield (
            "Significance is that of the exact test. A pair or transition has no row, or no counts, where its verdict "
            "would narrow a count. Tallies and summed patients cover the released rows only."
        )
        for table in release.tables.values():
            if isinstance(table, TestedTable) and table.is_truncated:
                yield f"`{table.name}` is cut to its {MAX_TESTED_ROWS:,} largest rows and the steps of trajectories."
        if not (trajectories := get_trajectories(release)).is_complete:
            yield (
                f"Any trajectory with under {trajectories.floor} patients is left out, with the networks and scores "
                "that would disclose it. Its patients still count in its cluster. Clusters are renumbered."
            )
        if not set(release.facts["stratify_by"]) <= {"sex", "age"}:
            yield f"Any stratum with fewer than {release.naming_floor} patients is left out, with its name."
        if release.facts.get("condition_set"):
            yield f"Any condition with fewer than {release.naming_floor} patients is left out, with its name."
        if release.restricted:
            yield "Counts whose change since an earlier release could be small are withheld, with some unchanged ones."
