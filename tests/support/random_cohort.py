"""Small seeded extracts in the standard layout, with values concentrated at the boundaries of both methods."""

import csv
import random
from datetime import date, timedelta

# Code: the condition that it names, and whether it says chronic.
READ_CODES = {
    "F25..": ("epilepsy", False),
    "C10..": ("diabetes", False),
    "G20..": ("hypertension", False),
    "H33..": ("chronic_airway_diseases", False),
    "E10..": ("mental_illness", False),
    "19C..": ("chronic_constipation", False),
    "N239.": ("chronic_pain_conditions", True),
    "E3...": ("intellectual_disability", False),
    "E140.": ("autism", False),
    "H01..": (None, False),
}
ICD_CODES = {
    "G409": ("epilepsy", False),
    "E109": ("diabetes", False),
    "I500": ("heart_failure", False),
    "K590": ("chronic_constipation", False),
    "F03X": ("dementia", False),
    "F700": ("intellectual_disability", False),
    "S720": (None, False),
}
START, END = date(2000, 1, 1), date(2021, 12, 31)
_LINKED = ["G20..", "C10..", "I500", "F03X", "H33..", "E10..", "G409"]
_GAPS = [0, 0, 1, 89, 90, 182, 183, 365, 366, 700, 1200]


def generate_extract(seed, size=900):
    rng = random.Random(seed)
    tables = {name: [] for name in _COLUMNS}
    for patient in range(1, size + 1):
        birth = rng.choice([date(1982, 1, 1), date(1982, 1, 2), date(1984, 2, 29), *_draw_days(rng, 1925, 1982, 25)])
        sex = rng.choice(["male", "female"] * 30 + [None])
        quintile = rng.choice([1, 1, 1, 2, 2, None])
        tables["patients"].append((patient, sex, None if rng.random() < 0.01 else birth, quintile))
        first = rng.choice([START, START + timedelta(1), date(2005, 5, 5), *_draw_days(rng, 1985, 1999, 20)])
        last = rng.choice([None] * 12 + [START, START - timedelta(1), date(2015, 1, 1)])
        if rng.random() < 0.98 and (last is None or first <= last):
            tables["registrations"].append((patient, first, last))
        death = None
        if rng.random() < 0.3:
            death = rng.choice([START - timedelta(1), START, END, END + timedelta(1), *_draw_days(rng, 2005, 2023, 20)])
            tables["deaths"].append((patient, death, rng.choice(["I219", "J18.9", "C509", None])))
        for day, code in _draw_records(rng, death):
            tables["gp_events" if code in READ_CODES else "hospital_diagnoses"].append((patient, day, code))
        for _ in range(rng.randrange(3)):
            [day] = _draw_days(rng, 1999, 2022, 1)
            for _ in range(rng.randint(1, 3)):
                discharge = day + timedelta(rng.choice([0, 1, 2, 3, 4, 45, 89, 90]))
                tables["hospital_stays"].append((patient, day, discharge))
                day = rng.choice([day, discharge, discharge + timedelta(1), day + timedelta(1)])
    return tables


def add_registration_changes(tables, seed):
    """Split registrations at gaps of about 30 days, and end some about 30 days before a death or at the washout."""
    rng = random.Random(seed)
    deaths = {patient: day for patient, day, _ in tables["deaths"]}
    registrations = []
    for patient, start, end in tables["registrations"]:
        if patient in deaths and rng.random() < 0.5:
            end = max(start, deaths[patient] - timedelta(rng.choice([0, 1, 30, 31])))
        for _ in range(rng.choice([0, 0, 1, 2])):
            split = rng.choice([start + timedelta(364), start + timedelta(365), START - timedelta(5), END])
            split = rng.choice([split, *_draw_days(rng, 1990, 2021, 1)])
            restart = split + timedelta(rng.choice([-40, 1, 30, 31, 900]))
            if start <= split and restart <= (end or END):
                registrations.append((patient, start, split))
                start = restart
        registrations.append((patient, start, end))
    return tables | {"registrations": registrations}


def _draw_records(rng, death):
    edges = [START - timedelta(1), START, END, END + timedelta(1)]
    edges += [death, death + timedelta(1)] if death else []
    if rng.random() < 0.9:
        yield rng.choice(edges + _draw_days(rng, 1990, 2021, 20)), rng.choice(["E3...", "F700"])
    if rng.random() < 0.45:
        [day] = _draw_days(rng, 1998, 2012, 1)
        for code in sorted(_LINKED, key=lambda code: _LINKED.index(code) + rng.gauss(0, 1.2)):
            day += timedelta(rng.choice(_GAPS))
            if rng.random() < 0.85:
                yield day, code
    for code in rng.sample([*READ_CODES, *ICD_CODES], rng.randrange(4)):
        day = rng.choice(edges + _draw_days(rng, 1995, 2022, 12))
        for _ in range(rng.randint(1, 3)):
            yield day, code
            day += timedelta(rng.choice(_GAPS))


def _draw_days(rng, first_year, last_year, count):
    span = date(first_year, 1, 1).toordinal(), date(last_year, 12, 31).toordinal()
    return [date.fromordinal(rng.randint(*span)) for _ in range(count)]


_COLUMNS = {
    "patients": ["patient_id", "sex", "birth_date", "deprivation_quintile"],
    "gp_events": ["patient_id", "event_date", "code"],
    "hospital_diagnoses": ["patient_id", "event_date", "code"],
    "registrations": ["patient_id", "start_date", "end_date"],
    "hospital_stays": ["patient_id", "admission_date", "discharge_date"],
    "deaths": ["patient_id", "death_date", "cause_code"],
}


def write_tables(directory, tables, shuffle_seed=None):
    directory.mkdir(parents=True, exist_ok=True)
    for name, rows in tables.items():
        if shuffle_seed is not None:
            rows = random.Random(shuffle_seed).sample(rows, len(rows))
        with (directory / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([_COLUMNS[name], *rows])
    return directory
