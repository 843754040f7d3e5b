"""Simulated patients whose true associations are known, as harmonised condition events."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from mltc.paths import SEEDS

CONDITIONS = sorted(pd.read_csv(SEEDS / "builtin_conditions.csv").query("not is_flag")["condition"])
# Each condition has at most one parent, so a link's odds ratio is exact at any age and time alive.
LINKS = {(CONDITIONS[(child - 1) // 2], CONDITIONS[child]): (1.3, 2, 2.5, 4)[child % 4] for child in range(1, 40)}
MODULES = [CONDITIONS[start : start + 8] for start in (0, 8, 16)]
FEMALE_CONDITIONS = ["menopausal_and_perimenopausal", "polycystic_ovary_syndrome"]
START, END = np.datetime64("2000-01-01"), np.datetime64("2021-12-31")


@dataclass
class Simulation:
    patients: pd.DataFrame
    events: pd.DataFrame

    def write_extract(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        flagged = self.patients.query("is_flagged").assign(condition="intellectual_disability", event_date=START)
        tables = {
            "patients": self.patients[["patient_id", "sex", "birth_date", "arm"]],
            "deaths": self.patients[["patient_id", "death_date"]].dropna(),
            "condition_events": pd.concat([self.events, flagged[self.events.columns]]),
        }
        for name, table in tables.items():
            table.to_csv(directory / f"{name}.csv", index=False)
        return directory


def simulate_patients(seed, **arm_sizes):
    """The arms are `independent` given age and time alive, `linked` by LINKS, `modular` by MODULES,
    and `unflagged`: older, independent, and without intellectual disability."""
    random = np.random.default_rng(seed)
    arm = np.repeat(list(arm_sizes), list(arm_sizes.values()))
    size = len(arm)
    age = np.where(arm == "unflagged", random.triangular(24, 80, 80, size), random.uniform(19, 80, size))
    days_to_death = (random.exponential(45 * np.exp((45 - age) / 25)) * 365.25).astype(int)
    days = np.minimum(days_to_death, (END - START).astype(int))
    patients = pd.DataFrame(
        {
            "patient_id": np.arange(size),
            "arm": arm,
            "is_flagged": arm != "unflagged",
            "sex": random.choice(["male", "female"], size),
            "birth_date": START - (age * 365.25).astype("timedelta64[D]"),
            "death_date": np.where(
                days == days_to_death, START + days.astype("timedelta64[D]"), np.datetime64("NaT", "D")
            ),
        }
    )

    frailty = 0.03 * (age - 50) + np.log((days + 365) / 8400)
    module = random.integers(len(MODULES), size=size)
    indicators = {}
    for condition, base in zip(CONDITIONS, np.linspace(-0.5, -3, len(CONDITIONS)), strict=True):
        log_odds = base + frailty
        for (parent, child), odds_ratio in LINKS.items():
            if child == condition:
                log_odds = log_odds + (arm == "linked") * indicators[parent] * np.log(odds_ratio)
        is_own = np.array([condition in names for names in MODULES])[module]
        indicators[condition] = random.random(size) < np.where(
            arm == "modular", np.where(is_own, 0.5, 0.02), expit(log_odds)
        )

    patient, column = np.nonzero(np.column_stack(list(indicators.values())))
    events = pd.DataFrame(
        {
            "patient_id": patient,
            "condition": np.array(CONDITIONS)[column],
            "event_date": START + random.integers(days[patient] + 1).astype("timedelta64[D]"),
        }
    )
    is_male = patients["sex"].to_numpy()[patient] == "male"
    return Simulation(patients, events[~(is_male & events["condition"].isin(FEMALE_CONDITIONS))])
