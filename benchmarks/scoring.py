"""Scores reported steps against the planted truth."""

from pathlib import Path
from statistics import median

import duckdb
from measurement import get_warehouse_path

# A step's from_condition and to_condition, with its estimated ratio if the analysis gives one.
type Steps = dict[tuple[str, str], float | None]

_STEP_QUERIES = {
    "incidence": """
        select (from_condition, to_condition), rate_ratio
        from results.transitions
        where stratum = 'all' and is_significant
    """,
    "paper": """
        select (condition_a, condition_b), null from results.condition_pairs where direction in ('a_to_b', 'either')
        union
        select (condition_b, condition_a), null from results.condition_pairs where direction in ('b_to_a', 'either')
    """,
}


def score_run(study: Path, method: str) -> str:
    """Score the last run of `study`: pooled transitions, or the paper's directed pairs in any stratum."""
    with duckdb.connect(get_warehouse_path(study), read_only=True) as connection:
        steps = dict(connection.sql(_STEP_QUERIES[method]).fetchall())
        trajectories = connection.sql("select condition_1, condition_2, condition_3 from results.trajectories")
        paths = trajectories.fetchall()
    chains = _find_chains(read_steps(study.parent / "truth.csv"))
    found_count = len(chains & set(paths))
    return f"{score_steps(study, steps)}; {len(paths):,} trajectories, with {found_count} of {len(chains)} chains"


def score_steps(study: Path, steps: Steps) -> str:
    truth = read_steps(study.parent / "truth.csv")
    # A chain's first and last conditions are associated, but only through the middle one.
    unscored = {(first, last) for first, _, last in _find_chains(truth)}
    false_count = len(steps.keys() - truth.keys() - unscored)
    score = f"{len(steps.keys() & truth.keys())} of {len(truth)} found, {false_count:,} false"
    ratios = [estimate / true for step, true in truth.items() if true and (estimate := steps.get(step))]
    return f"{score}; median estimate {median(ratios):.2f} of the truth" if ratios else score


def read_steps(path: Path) -> Steps:
    """Read a CSV file whose first three columns are from_condition, to_condition and a ratio."""
    return {(row[0], row[1]): row[2] for row in duckdb.read_csv(str(path), header=True).fetchall()}


def _find_chains(truth: Steps) -> set[tuple[str, str, str]]:
    return {(first, middle, last) for first, middle in truth for start, last in truth if start == middle}
