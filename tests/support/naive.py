"""A reference implementation of both methods' cohorts and of the paper's analysis, sharing no code with the product."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import combinations, count, pairwise, permutations
from statistics import median
from types import SimpleNamespace

from scipy.stats import binomtest, fisher_exact

from support.random_cohort import END, ICD_CODES, READ_CODES, START

RECURRING = {"chronic_constipation", "chronic_pain_conditions"}
FLAGS = {"intellectual_disability", "autism"}
ONE_DAY = timedelta(1)

_INCIDENCE_DEFAULTS = {
    "cohort": "intellectual_disability",
    "cohort_cases": "all",
    "comparison_group": False,
    "min_age": 18,
    "stratify_by": ["sex", "age"],
    "age_breaks": [45],
    "entry": "open",
    "washout_days": 365,
    "enter_at_cohort_record": True,
    "censor_at_deregistration": True,
    "use_earlier_records": True,
    "min_condition_count": 0,
    "stratum_age": "entry",
}
_PAPER_DEFAULTS = _INCIDENCE_DEFAULTS | {
    "entry": "study_start",
    "washout_days": 0,
    "enter_at_cohort_record": False,
    "censor_at_deregistration": False,
    "use_earlier_records": False,
    "min_condition_count": 1,
    "stratum_age": "median_diagnosis",
}


@dataclass
class Patient:
    is_comparison: bool
    stratum: str
    sex: str | None
    birth: date
    age: float
    eligible: date
    entry: date
    exit: date
    has_died: bool
    has_autism: bool
    diagnoses: dict
    earlier_conditions: set
    stay_nights: list
    risk_periods: list
    """Tuples of is_comparison, entry_date, exit_date and has_died."""
    onsets: dict
    incident_conditions: set


def select_patients(tables, **settings):
    """Return each selected patient by id, comparison group included, and the count after each step of the flow."""
    is_paper = settings["method"] == "paper"
    rules = SimpleNamespace(**(_PAPER_DEFAULTS if is_paper else _INCIDENCE_DEFAULTS) | settings)
    risk_rules = SimpleNamespace(**_INCIDENCE_DEFAULTS | settings)
    cohort_lists = {rules.cohort} - {"everyone"} if isinstance(rules.cohort, str) else set(rules.cohort)
    rows = {name: defaultdict(list) for name in tables}
    for name, table in tables.items():
        for patient_id, *values in table:
            rows[name][patient_id].append(values)

    patients, flow = {}, [0] * 6
    for patient_id, sex, birth, quintile in tables["patients"]:
        flow[0] += 1
        if birth is None or (sex is None and "sex" in rules.stratify_by):
            continue
        flow[1] += 1
        death = min((day for day, _ in rows["deaths"][patient_id]), default=date.max)
        registrations = rows["registrations"][patient_id]
        if not (follow_up := _find_follow_up(birth, death, registrations, rules)):
            continue
        flow[2] += 1
        eligible, exit_day = follow_up
        records = [(day, *READ_CODES[code]) for day, code in rows["gp_events"][patient_id]]
        records += [(day, *ICD_CODES[code]) for day, code in rows["hospital_diagnoses"][patient_id]]
        cohort_day = min((day for day, name, _ in records if name in cohort_lists and day <= exit_day), default=None)
        is_comparison = bool(cohort_lists) and cohort_day is None
        if is_comparison and not rules.comparison_group:
            continue
        flow[3] += not is_comparison
        if rules.cohort_cases == "incident" and cohort_day and cohort_day < eligible:
            continue
        flow[4] += not is_comparison
        entry, first_day = _find_entry(birth, eligible, cohort_day, rules)
        diagnoses = _date_diagnoses(records, first_day, exit_day, at_confirmation=not is_paper)
        if len(diagnoses) < rules.min_condition_count:
            continue
        flow[5] += not is_comparison

        risk_periods, onsets = [], {}
        if risk_follow_up := _find_follow_up(birth, death, registrations, risk_rules):
            risk_eligible, risk_exit = risk_follow_up
            risk_entry, risk_first_day = _find_entry(birth, risk_eligible, cohort_day, risk_rules)
            cohort_start = date.max if is_comparison else risk_entry
            spans = [
                (False, cohort_start + ONE_DAY if risk_eligible < cohort_start < risk_exit else cohort_start, risk_exit)
            ]
            spans += [(True, risk_eligible, min(risk_exit, cohort_start - ONE_DAY))] * rules.comparison_group
            risk_periods = [(group, first, last, last == death) for group, first, last in spans if first <= last]
            onsets = _date_diagnoses(records, risk_first_day, risk_exit, at_confirmation=True) if risk_periods else {}

        if rules.stratum_age == "median_diagnosis" and diagnoses:
            age = stratum_age = max(median((day - birth).days for day in diagnoses.values()), 0) / 365.25
        else:
            age = (entry - birth).days / 365.25
            stratum_age = next(years for years in count() if _find_birthday(birth, years + 1) > entry)
        stratum_parts = {
            "sex": sex,
            "age": _name_age_group(stratum_age, rules.age_breaks),
            "deprivation_quintile": f"deprivation_{quintile or 'unknown'}",
        }
        stays = _merge_intervals(rows["hospital_stays"][patient_id], max_gap_days=0)
        patients[patient_id] = Patient(
            is_comparison=is_comparison,
            stratum="_".join(part for name, part in stratum_parts.items() if name in rules.stratify_by) or "all",
            sex=sex,
            birth=birth,
            age=age,
            eligible=eligible,
            entry=entry,
            exit=exit_day,
            has_died=death == exit_day,
            has_autism=any(name == "autism" and day <= exit_day for day, name, _ in records),
            diagnoses=diagnoses,
            earlier_conditions={name for day, name, _ in records if day < entry},
            stay_nights=[(last - first).days for first, last in stays if entry <= first <= exit_day],
            risk_periods=risk_periods,
            onsets=onsets,
            incident_conditions={
                name
                for name, day in diagnoses.items()
                if day > entry or (day == entry and (name in cohort_lists or not eligible < entry < exit_day))
            },
        )
    return patients, flow if rules.cohort_cases == "incident" else flow[:4] + flow[5:]


def _find_birthday(birth, age):
    try:
        return birth.replace(year=birth.year + age)
    except ValueError:
        return date(birth.year + age, 3, 1)


def _find_follow_up(birth, death, registrations, rules):
    """Return the first eligible day and the exit, or None if the patient is never eligible."""
    registrations = [(start, end or END) for start, end in registrations]
    for start, end in _merge_intervals(registrations, max_gap_days=30):
        washout_end = start + timedelta(rules.washout_days)
        eligible = max(washout_end, START, _find_birthday(birth, rules.min_age))
        if washout_end > end or (rules.censor_at_deregistration and eligible > end):
            continue
        if rules.entry == "study_start":
            is_covered = any(start <= first <= START <= last <= end for first, last in registrations)
            if eligible > START or not (is_covered or rules.censor_at_deregistration):
                continue
        exit_day = min(death, END)
        if rules.censor_at_deregistration and not (death <= END and (death - end).days <= 30):
            exit_day = min(end, END)
        return (eligible, exit_day) if eligible <= exit_day else None
    return None


def _find_entry(birth, eligible, cohort_day, rules):
    """Return the entry, and the first day on which a record counts."""
    entry = max(eligible, cohort_day) if cohort_day and rules.enter_at_cohort_record else eligible
    if rules.use_earlier_records:
        return entry, date(birth.year, 1, 1)
    return entry, eligible if rules.comparison_group else entry


def _date_diagnoses(records, first_day, last_day, at_confirmation):
    records = [record for record in records if record[1] and first_day <= record[0] <= last_day]
    dates = defaultdict(list)
    for day, condition, is_chronic in records:
        if condition not in RECURRING or is_chronic:
            dates[condition].append(day)
        for later, other, _ in records:
            if other == condition and condition in RECURRING and 90 <= (later - day).days <= 365:
                dates[condition].append(later if at_confirmation else day)
    return {condition: min(days) for condition, days in dates.items() if condition not in FLAGS}


def _name_age_group(age, breaks):
    if age < breaks[0]:
        return f"under_{breaks[0]}"
    return next((f"{low}_to_{high - 1}" for low, high in pairwise(breaks) if age < high), f"{breaks[-1]}_plus")


def _merge_intervals(intervals, max_gap_days):
    merged = []
    for start, end in sorted(intervals):
        if merged and (start - merged[-1][1]).days <= max_gap_days:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged


def analyze_pairs(cohort, /, min_gap_days=183, min_pair_patients=10, pair_alpha=0.001, direction_alpha=0.05, **_):
    """Return the gaps, counts, p-value and direction of each (stratum, condition_a, condition_b)."""
    pairs = {}
    for stratum in {patient.stratum for patient in cohort.values()}:
        histories = [patient.diagnoses for patient in cohort.values() if patient.stratum == stratum]
        rows = {}
        for a, b in combinations(sorted({condition for history in histories for condition in history}), 2):
            gaps = [(history[b] - history[a]).days for history in histories if a in history and b in history]
            a_first = sum(gap > 0 and gap >= min_gap_days for gap in gaps)
            b_first = sum(gap < 0 and -gap >= min_gap_days for gap in gaps)
            if gaps:
                rows[a, b] = {
                    "gaps": [abs(gap) / 365.25 for gap in gaps],
                    "counts": (len(gaps), a_first, b_first, a_first + b_first >= min_pair_patients),
                }
        tested_count = sum(row["counts"][3] for row in rows.values())
        for (a, b), row in rows.items():
            _, a_first, b_first, is_tested = row["counts"]
            cells = [(a in history, b in history) for history in histories]
            table = [[cells.count((has_a, has_b)) for has_b in (True, False)] for has_a in (True, False)]
            row["p"] = fisher_exact(table).pvalue if is_tested else None
            row["direction"] = None
            if is_tested and row["p"] * tested_count < pair_alpha:
                is_directed = binomtest(a_first, a_first + b_first).pvalue < direction_alpha
                row["direction"] = "either" if not is_directed else "a_to_b" if a_first > b_first else "b_to_a"
            pairs[stratum, a, b] = row
    return pairs


def find_trajectories(cohort, pairs, /, trajectory_length=3, min_trajectory_patients=10, **_):
    """Return the patient ids of each (stratum, conditions) that is kept."""
    steps = {key for key, row in pairs.items() if row["direction"] in ("a_to_b", "either")}
    steps |= {(stratum, b, a) for (stratum, a, b), row in pairs.items() if row["direction"] in ("b_to_a", "either")}
    patient_ids = defaultdict(set)
    for patient_id, patient in cohort.items():
        days = patient.diagnoses
        for path in permutations(days, trajectory_length):
            if all(days[a] < days[b] and (patient.stratum, a, b) in steps for a, b in pairwise(path)):
                patient_ids[patient.stratum, path].add(patient_id)
    commonest = {}
    for stratum, path in sorted(patient_ids, key=lambda key: (-len(patient_ids[key]), key)):
        commonest.setdefault((stratum, frozenset(path)), (stratum, path))
    return {key: patient_ids[key] for key in commonest.values() if len(patient_ids[key]) >= min_trajectory_patients}
