"""The data that the explorer's scripts read. Conditions are referred to by index, to keep the page small."""

from collections import Counter
from math import isfinite
from typing import Any

from mltc.export.report.figures.layout import get_system_color
from mltc.export.report.source import (
    DEATH,
    POOLED,
    TRANSITION_KEY,
    ReportSource,
    Row,
    get_path,
    group_rows,
    pivot_rows,
    sort_descending,
    split_directions,
)
from mltc.export.report.tables.clusters import MAX_TRAJECTORY_ROWS, rank_trajectories

MAX_STEPS = 24_000
_VALUE_FIELDS = (
    *("is_supported", "is_inverse"),
    *("n_patients", "median_years", "rate_ratio", "rate_ratio_low", "rate_ratio_high"),
    *("odds_ratio", "odds_ratio_low", "odds_ratio_high", "1_risk", "5_risk", "5_risk_low", "5_risk_high", "10_risk"),
)


def build_explorer_data(source: ReportSource) -> dict[str, Any]:
    """Return the conditions, clusters and trajectories, and one view of steps for each test and stratum."""
    indices = {condition: index for index, condition in enumerate(source.conditions)}
    views = _build_views(source)
    first_steps = (step for view in views[:1] for step in view["steps"] if not step["exclusion"])
    degrees = Counter(indices[step[end]] for step in first_steps for end in ("from_condition", "to_condition"))
    del degrees[indices[DEATH]]
    prevalence = group_rows((row for row in source.read_rows("prevalence") if row["level"] != "sex"), "condition")
    view_limit = MAX_STEPS // max(len(views), 1)
    for view in views:
        steps = sorted(sort_descending(view["steps"], "n_patients"), key=lambda step: bool(step["exclusion"]))
        view["isComplete"] = not source.is_large and len(steps) <= view_limit
        view["omittedCount"] = sum(not step["exclusion"] for step in steps[view_limit:])
        view["steps"] = [
            [indices[step["from_condition"]], indices[step["to_condition"]], step["exclusion"]]
            + [_round_value(step.get(field)) for field in _VALUE_FIELDS]
            for step in steps[:view_limit]
        ]
    cluster_steps = group_rows(source.read_rows("cluster_steps"), "stratum", "cluster")
    clusters = {(row["stratum"], row["cluster"]): row for row in source.get_clusters()}
    cluster_indices = {key: index for index, key in enumerate(clusters)}
    return {
        "fields": ["from", "to", "exclusion", *_VALUE_FIELDS],
        "views": views,
        "defaultCondition": max(degrees, key=degrees.__getitem__, default=0),
        "conditions": [
            {
                "id": condition,
                "name": row["condition_name"],
                "shortName": row["short_name"],
                "system": row["body_system"],
                "color": get_system_color(source, row["body_system"]),
                "patientCounts": {count["population"]: count["n_patients"] for count in prevalence[condition]},
            }
            for condition, row in source.conditions.items()
        ],
        "clusters": [
            {
                "stratum": row["stratum"],
                "label": f"{source.get_cluster_label(row)}: {row['cluster_name']}",
                "steps": [
                    f"{indices[step['from_condition']]}>{indices[step['to_condition']]}" for step in cluster_steps[key]
                ],
            }
            for key, row in clusters.items()
        ],
        "trajectories": [
            [cluster_indices[row["stratum"], row["cluster"]], row["n_patients"], *map(indices.get, get_path(row))]
            for row in rank_trajectories(source)[:MAX_TRAJECTORY_ROWS]
        ],
        "minPatients": source.settings["min_pair_patients"],
        "isSynthetic": bool(source.settings.get("is_synthetic")),
    }


def _build_views(source: ReportSource) -> list[dict[str, Any]]:
    """Return the views of the test that forms trajectories, then those of the other test."""
    risks = pivot_rows(source.read_rows("transition_risks"), "horizon_years")
    transitions = {}
    for row in source.read_rows("transitions"):
        key = tuple(row[column] for column in TRANSITION_KEY)
        transitions[key] = risks.get(key, {}) | row | _describe_transition(source, row)
    transition_views = group_rows(transitions.values(), "stratum")
    pair_views = group_rows(source.read_rows("condition_pairs"), "stratum")

    def build_view(kind: str, stratum: str, steps: list[Row], rate_stratum: str) -> dict[str, Any]:
        name = source.get_stratum_name(stratum)
        return {
            "kind": kind,
            "stratum": stratum,
            "stratumName": name,
            "label": f"{name}: {kind}",
            "steps": steps,
            "isPooled": rate_stratum != stratum,
        }

    views = [
        build_view("transitions", stratum, transition_views[stratum], stratum)
        for stratum in dict.fromkeys([POOLED, *source.strata])
        if stratum in transition_views
    ]
    for stratum in filter(pair_views.__contains__, source.strata):
        # Under the paper's age strata, transitions are pooled only.
        rate_stratum = stratum if stratum in transition_views and not source.uses_pair_steps else POOLED
        steps = [
            transitions.get((rate_stratum, step["from_condition"], step["to_condition"]), {"is_supported": False})
            | {name: step[name] for name in ("from_condition", "to_condition", "n_patients", "median_years")}
            | {name: step[name] for name in ("odds_ratio", "odds_ratio_low", "odds_ratio_high")}
            | {"exclusion": _explain_pair_exclusion(step), "is_inverse": step["association"] == "inverse"}
            for pair in pair_views[stratum]
            for step in split_directions(pair)
        ]
        views.append(build_view("pairs", stratum, steps, rate_stratum))
    return sorted(views, key=lambda view: (view["kind"] == "pairs") != source.uses_pair_steps)


def _describe_transition(source: ReportSource, row: Row) -> Row:
    exclusion = ""
    if not row["is_significant"]:
        is_weak = row["corrected_p"] is not None and row["corrected_p"] < source.settings["transition_alpha"]
        exclusion = f"rate ratio below {source.settings['min_rate_ratio']:g}" if is_weak else "not significant"
    return {
        "n_patients": row["n_events"],
        "median_years": row["median_gap_years"],
        "is_supported": row["is_significant"],
        "exclusion": exclusion,
    }


def _explain_pair_exclusion(step: Row) -> str:
    return "not significant" if not step["is_significant"] else "" if step["is_allowed"] else "usually in reverse"


def _round_value(value: float | None) -> float | None:
    """Round to 6 decimal places, which makes a boolean 0 or 1. An infinite ratio becomes null, for JSON."""
    return round(value, 6) if value is not None and isfinite(value) else None
