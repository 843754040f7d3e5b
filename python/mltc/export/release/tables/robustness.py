"""Rules for the network, and for the tables on stability and replication."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, ClassVar

from mltc.export.release.model import WITHHELD, Record, Row, Rule, Table
from mltc.export.release.rules import (
    MEDIAN_MULTIPLE,
    copy_if,
    copy_labels,
    derive_value,
    meets_multiple,
    protect_count,
    replace_count,
)
from mltc.export.release.tables.cohort import find_stratum_size
from mltc.export.release.tables.hypothesis_tests import get_step_verdict
from mltc.export.release.tables.study import replace_path
from mltc.export.release.tables.trajectories import DEATH, PATH_COLUMNS, get_path, get_trajectories, nest_followers

_PAIR_KEY = ("stratum", "condition_a", "condition_b")
_PAIR_LABELS = (*_PAIR_KEY, "stratum_name", "condition_a_name", "condition_b_name")
_ROUNDED_SHARE = Rule("Rounded to 10 points.", lambda row, column: round(row.exact[column], -1))


class TrajectoryListFunction(Table):
    """A function of the list of trajectories, so it is released only with the whole list."""

    def read_records(self) -> Iterable[Record]:
        trajectories = get_trajectories(self.release)
        # In a stratum with no trajectory, a resample that has one would disclose a count just below the minimum.
        strata = {stratum for stratum, _ in trajectories.cluster_numbers}
        return (
            [record for record in super().read_records() if record["stratum"] in strata]
            if trajectories.is_complete
            else []
        )


class NetworkEdges(TrajectoryListFunction):
    name = "network_edges"
    key = _PAIR_KEY
    columns = copy_labels(*_PAIR_LABELS, "association", "trajectory_count", "edge_length")


class ConditionSimilarities(TrajectoryListFunction):
    name = "condition_similarities"
    key = _PAIR_KEY
    columns = copy_labels(*_PAIR_LABELS, "distance", "similarity")


class ClusterScores(TrajectoryListFunction):
    name = "cluster_scores"
    key = ("stratum", "cluster_count")
    columns = copy_labels(*key, "stratum_name", "calinski_harabasz", "is_chosen")


class ClusterStability(TrajectoryListFunction):
    name = "cluster_stability"
    key = ("stratum", "cluster")
    columns: ClassVar = {
        **copy_labels(*key, "stratum_name", "cluster_name", "trajectory_count", "resample_count"),
        "mean_jaccard": derive_value("Two decimals.", lambda row: round(row.exact["mean_jaccard"], 2)),
        **copy_labels("is_stable"),
        **dict.fromkeys(["recovered_percent", "dissolved_percent", "trajectories_kept_percent"], _ROUNDED_SHARE),
        **copy_labels("mean_silhouette"),
    }


class ClusterCountStability(TrajectoryListFunction):
    name = "cluster_count_stability"
    key = ("stratum", "cluster_count")
    columns = copy_labels(*key, "stratum_name", "is_chosen", "resample_count", "win_count", "win_percent")


class StabilityTable(Table):
    """Has a row for each released row of `subject`."""

    subject: ClassVar[str]

    def read_records(self) -> Iterator[Record]:
        subjects = self.release.tables[self.subject].index
        for record in super().read_records():
            if subject := subjects.get(self.get_key(record)):
                yield record | {"subject": subject}

    def is_listed(self, row: Row) -> bool:
        return bool(row.exact["subject"].table.is_listed(row.exact["subject"]))


def _copy_from_subject(*columns: str) -> dict[str, Rule]:
    return dict.fromkeys(columns, Rule("As released.", lambda row, column: row.exact["subject"][column]))


def _round_share(count_column: str) -> Rule:
    """In full, or for few patients, a share of resamples would estimate the exact count."""

    def compute(row: Row, column: str) -> Any:
        subject = row.exact["subject"]
        if row.exact[column] is None:
            return None
        is_safe = subject[count_column] is not WITHHELD and meets_multiple(subject, count_column, MEDIAN_MULTIPLE)
        return _ROUNDED_SHARE.compute(row, column) if is_safe else WITHHELD

    return Rule(f"Rounded to 10 points; needs `{count_column}` of {MEDIAN_MULTIPLE} times the threshold.", compute)


class PairStability(StabilityTable):
    name = "pair_stability"
    subject = "condition_pairs"
    key = _PAIR_KEY
    columns: ClassVar = {
        **copy_labels(*_PAIR_LABELS),
        **_copy_from_subject("is_significant", "association", "direction"),
        **copy_labels("resample_count"),
        "significant_percent": _round_share("n_both"),
        "same_direction_percent": _round_share("n_a_first"),
    }


class TransitionStability(StabilityTable):
    name = "transition_stability"
    subject = "transitions"
    key = ("stratum", "from_condition", "to_condition")
    columns: ClassVar = {
        **copy_labels(*key, "stratum_name", "from_condition_name", "to_condition_name"),
        **copy_labels("is_significant", "resample_count"),
        "significant_percent": _round_share("n_events"),
    }


class TrajectoryStability(StabilityTable):
    name = "trajectory_stability"
    subject = "trajectories"
    key = ("stratum", *PATH_COLUMNS)
    columns: ClassVar = {
        **copy_labels(*key, "stratum_name", "trajectory_name"),
        **_copy_from_subject("trajectory_id", "cluster"),
        **copy_labels("resample_count"),
        **dict.fromkeys(["kept_percent", "kept_in_any_order_percent"], _round_share("n_patients")),
    }


def _are_steps_known(row: Row) -> bool:
    """A finding on the steps may say only what the released pairs or transitions say."""
    if row.exact["outcome"] == "no_such_condition":
        return True
    for earlier, later in pairwise(get_path(row.exact)):
        table = (
            "condition_pairs" if row.release.facts["trajectory_steps"] == "pairs" and later != DEATH else "transitions"
        )
        # A step that is not allowed is reported as reversed if it is significant the other way.
        forward = get_step_verdict(row.release, table, row.key[0], earlier, later)
        if (forward or get_step_verdict(row.release, table, row.key[0], later, earlier)) is WITHHELD:
            return False
    return True


def _is_below_threshold(row: Row) -> bool:
    """Missing a minimum that is below the threshold would narrow a small count."""
    count, release = row.find_count("n_patients"), row.release
    return count is not None and count.value < release.policy.threshold and get_trajectories(release).is_complete


def _is_outcome_known(row: Row) -> bool:
    if not _are_steps_known(row):
        return False
    if row.exact["outcome"] not in ("replicated", "too_few_patients") or _is_below_threshold(row):
        return True
    if row["n_patients"] is WITHHELD:
        return False
    _, low, high = row.release.estimate_count(row.get_count("n_patients"))
    return not low < row.release.facts["min_trajectory_patients"] <= high


def _find_trajectory(row: Row) -> Row | None:
    return row.release.find_row("trajectories", *row.key)


_STEP_FINDING = copy_if("Needs the released verdict of every step.", _are_steps_known)
_OUTCOME = copy_if("Withheld if it would narrow a count.", _is_outcome_known)


class Replication(Table):
    name = "replication"
    key = ("stratum", *PATH_COLUMNS)
    columns: ClassVar = {
        "source": derive_value("", lambda row: replace_path(row.release.facts["replicate"], "paper")),
        **copy_labels(*key, "stratum_name", "trajectory_name"),
        "n_patients_in_source": protect_count(),
        "n_patients": replace_count(
            protect_count(), lambda row: row.release.find_count("trajectories", "n_patients", *row.key)
        ),
        **copy_labels("step_count"),
        **dict.fromkeys(["significant_step_count", "replicated_step_count", "has_inverse_step"], _STEP_FINDING),
        "is_replicated": copy_if(_OUTCOME.text, lambda row: _is_below_threshold(row) or _is_outcome_known(row)),
        **dict.fromkeys(["outcome", "reason"], _OUTCOME),
        "trajectory_id": derive_value(
            "", lambda row: (trajectory := _find_trajectory(row)) and trajectory["trajectory_id"]
        ),
    }

    def read_records(self) -> Iterator[Record]:
        release, threshold = self.release, self.release.policy.threshold
        for record in super().read_records():
            size = find_stratum_size(release, record["stratum"])
            # An empty stratum has no verdicts, and must look like a small one. The source may hold exact counts.
            if size and size.value >= threshold and (record["n_patients_in_source"] or threshold) >= threshold:
                is_unrecorded = record["outcome"] == "no_such_condition" and release.facts.get("condition_set")
                if record["outcome"] != "no_such_stratum" and record["n_patients_in_source"] != 0 and not is_unrecorded:
                    yield record

    def declare_relations(self) -> None:
        for row in self.rows:
            if row.exact["n_patients"] is not None and not _find_trajectory(row):
                nest_followers(row)
                self.release.add_subsets(find_stratum_size(self.release, row.key[0]), row.get_count("n_patients"))
