"""The page's opening summary. A sentence is omitted when its numbers are absent or withheld."""

from collections.abc import Iterator

from mltc.export.report.formatting import format_count, format_interval
from mltc.export.report.source import POOLED, ReportSource, Row, get_path, group_rows, sort_descending


def build_headline_counts(source: ReportSource) -> dict[str, int | None]:
    flow = sorted(source.read_rows("cohort_flow"), key=lambda row: row["step"])
    counts = {"Patients": flow[-1]["n_remaining"]} if flow else {}
    counts["Conditions"] = len(source.read_rows("study_conditions"))
    if source.uses_pair_steps:
        counts["Significant pairs"] = len(source.get_significant("condition_pairs"))
    if source.has_transitions:
        counts["Significant transitions"] = len(source.get_significant("transitions", POOLED))
    return counts | {"Trajectories": len(source.read_rows("trajectories")), "Clusters": len(source.get_clusters())}


def build_findings(source: ReportSource) -> dict[str, str]:
    topics = {
        "Conditions": _summarize_prevalence,
        "Pairs": _summarize_pairs,
        "Transitions": _summarize_transitions,
        "Trajectories": _summarize_trajectories,
        "Comparison": _summarize_comparison,
        "Robustness": _summarize_robustness,
    }
    return {topic: text for topic, summarize in topics.items() if (text := " ".join(summarize(source)))}


def _summarize_prevalence(source: ReportSource) -> Iterator[str]:
    for row in group_rows(source.read_rows("characteristics"), "sex", "characteristic")[POOLED, POOLED]:
        if row.get("mean_conditions") and row.get("multimorbid_percent") is not None:
            mean, percent = row["mean_conditions"], row["multimorbid_percent"]
            yield f"Patients have {mean:.1f} conditions on average, and {percent:.0f}% have two or more."
    leading = sort_descending(group_rows(source.read_rows("prevalence"), "level")["cohort"], "percent")[:3]
    if names := [f"{row['condition_name']} ({row['percent']:.0f}%)" for row in leading if row["percent"]]:
        yield f"Most common: {', '.join(names)}."


def _summarize_pairs(source: ReportSource) -> Iterator[str]:
    if not source.uses_pair_steps:
        return
    if not (pairs := source.get_significant("condition_pairs")):
        yield _describe_absence(source, "significant pair")
        return
    strata = format_count(len(source.strata), "stratum")
    directed = format_count(sum(pair["direction"] in ("a_to_b", "b_to_a") for pair in pairs), "has")
    bound = "at least " * source.is_release
    yield f"Of {format_count(len(pairs), 'significant pair')} in {strata}, {bound}{directed} a usual order."
    if count := sum(pair["association"] == "inverse" for pair in pairs):
        yield f"In {format_count(count, 'inverse pair')}, the conditions occur together less often than by chance."


def _summarize_transitions(source: ReportSource) -> Iterator[str]:
    if not source.has_transitions:
        return
    if not (rows := source.get_significant("transitions", POOLED)):
        # Only this edition reads the transitions that were tested and are not significant.
        if not (source.is_release or source.is_large or source.read_rows("transitions")):
            yield f"None could be tested: a test needs {format_count(source.settings['min_pair_patients'], 'patient')}."
        else:
            yield f"Among all patients, {_describe_absence(source, 'significant transition').lower()}"
    for label, column in (("most frequent", "n_events"), ("strongest", "rate_ratio"))[: len(rows)]:
        top = sort_descending(rows, column)[0]
        if top["n_events"] and (ratio := format_interval(top, "rate_ratio")):
            name = f"{source.get_name(top['from_condition'])} → {source.get_name(top['to_condition'])}"
            yield f"The {label} is {name}: {format_count(top['n_events'], 'patient')}, rate ratio {ratio}."


def _summarize_trajectories(source: ReportSource) -> Iterator[str]:
    if not (rows := sort_descending(source.read_rows("trajectories"), "n_patients")):
        yield f"{_describe_absence(source, 'trajectory')} There are no clusters to show."
        return
    if (top := rows[0])["n_patients"]:
        path = " → ".join(map(source.get_name, get_path(top)))
        details = [source.get_stratum_name(top["stratum"]), format_count(top["n_patients"], "patient")]
        details += ["has an inverse step"] * bool(top.get("has_inverse_step"))
        is_tied = rows[1:] and rows[1]["n_patients"] == top["n_patients"]
        yield f"{'One of the' if is_tied else 'The'} most frequent is {path} ({'; '.join(details)})."
    if len(clusters := sort_descending(source.get_clusters(), "n_unique_patients")) > 1:
        top = clusters[0]
        if top["n_unique_patients"] and top["cluster_name"]:
            size = format_count(top["n_unique_patients"], "patient")
            yield f"The largest cluster is “{top['cluster_name']}” ({source.get_cluster_label(top)}; {size})."


def _summarize_comparison(source: ReportSource) -> Iterator[str]:
    rows = [row for row in source.read_rows("comparison_rates") if row["is_significant"] and row["rate_ratio"]]
    if rows:
        higher_count = sum(row["rate_ratio"] > 1 for row in rows)
        yield (
            f"The cohort’s rate is significantly higher than the comparison group’s for"
            f" {format_count(higher_count, 'outcome')}, and lower for {len(rows) - higher_count or 'none'}."
        )


def _summarize_robustness(source: ReportSource) -> Iterator[str]:
    def count_verdicts(rows: list[Row], column: str, noun: str, qualifier: str = "") -> str:
        verdicts = [row[column] for row in rows if row.get(column) is not None]
        return f"Of {format_count(len(verdicts), noun)}{qualifier}, {format_count(sum(verdicts), 'is')}" * bool(
            verdicts
        )

    # A release withholds borderline verdicts more often than clear ones, so a tally of the rest would be biased.
    if source.is_release:
        return
    pairs = source.get_significant("condition_pairs") if source.uses_pair_steps else []
    if source.settings.get("association_test") != "adjusted" and (
        tally := count_verdicts(pairs, "survives_adjustment", "pair")
    ):
        yield f"{tally} still significant after adjustment for age and length of follow-up."
    if tally := count_verdicts(source.read_rows("cluster_stability"), "is_stable", "cluster", " in split strata"):
        yield f"{tally} stable under resampling."
    origin = " from the paper" if source.settings.get("replicate") == "paper" else " from another study"
    if tally := count_verdicts(source.read_rows("replication"), "is_replicated", "trajectory", origin):
        caveat = " Synthetic data are no evidence for or against them." * bool(source.settings.get("is_synthetic"))
        yield f"{tally} replicated here.{caveat}"


def _describe_absence(source: ReportSource, noun: str) -> str:
    return f"No {noun} {'can be released' if source.is_release else 'was found'}."
