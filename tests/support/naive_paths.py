"""A naive reference for trajectories, from the documented tables of a warehouse."""

from collections import defaultdict
from itertools import combinations, pairwise

from support.build import query, records

CONDITION_COLUMNS = [f"condition_{position}" for position in range(1, 6)]


def get_conditions(row):
    return tuple(row[column] for column in CONDITION_COLUMNS if row[column])


def read_pair_steps(warehouse):
    """Return (stratum, from, to) for each allowed direction of each significant pair."""
    steps = set()
    pairs = "select stratum, condition_a, condition_b, direction from results.condition_pairs where is_significant"
    for stratum, a, b, direction in query(warehouse, pairs):
        steps |= {(stratum, a, b)} if direction != "b_to_a" else set()
        steps |= {(stratum, b, a)} if direction != "a_to_b" else set()
    return steps


def read_transition_steps(warehouse):
    transitions = "select stratum, from_condition, to_condition from results.transitions where is_significant"
    return set(query(warehouse, transitions))


def enumerate_paths(warehouse, length, min_gap_days, requires_incident):
    """Return {(stratum, conditions): {patient_id: dates}} for every path that a patient follows, death included."""
    events = defaultdict(list)
    for row in records(warehouse, "from patient.first_diagnoses"):
        events[row["patient_id"]].append((row["diagnosis_date"], row["condition"]))
    paths = defaultdict(dict)
    for patient in records(warehouse, "from patient.cohort"):
        death = [(patient["death_date"], "death")] if patient["has_died"] else []
        for path in combinations(sorted(events[patient["patient_id"]] + death), length):
            dates, conditions = zip(*path, strict=True)
            has_gaps = all((later - earlier).days >= min_gap_days for earlier, later in pairwise(dates))
            if has_gaps and (dates[1] >= patient["entry_date"] or not requires_incident):
                paths[patient["stratum"], conditions][patient["patient_id"]] = dates
    return paths


def has_steps(stratum, conditions, steps):
    return all((stratum, *step) in steps for step in pairwise(conditions))
