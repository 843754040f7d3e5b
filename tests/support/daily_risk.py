"""A naive reference for transitions: one row for every day of every patient's follow-up."""

import math

import duckdb
import numpy as np
import pandas as pd

NEVER = 10**6
FULL_CELL = ["sex", "covariate_group", "age_band", "calendar_period", "count_band"]


def read_table(warehouse, sql):
    with duckdb.connect(warehouse, read_only=True) as connection:
        return connection.sql(sql).df()


def convert_to_days(dates):
    return dates.to_numpy().astype("datetime64[D]").astype(int)


def band_condition_count(count):
    """Counts up to 12 stand alone. The next bands end at 12 × 1.2, 12 × 1.2², and so on."""
    return count if count <= 12 else next(12 + power for power in range(1, 40) if count <= 12 * 1.2**power)


class DailyRisk:
    """Starts from the warehouse's periods and onsets, which the cohort's own reference checks."""

    def __init__(self, warehouse, gap_days):
        self.gap_days = gap_days
        self.periods = periods = read_table(warehouse, "from intermediate.int_risk_periods_bounded")
        periods["entry"], periods["exit"] = convert_to_days(periods.entry_date), convert_to_days(periods.exit_date)
        onsets = read_table(
            warehouse, "from intermediate.int_onsets_dated join setup.conditions using (condition_number)"
        )
        onsets = onsets.assign(day=convert_to_days(onsets.onset_date))
        self.onsets = onsets.pivot(index="patient_number", columns="condition", values="day")
        self.onsets = self.onsets.reindex(periods.patient_number).fillna(NEVER).astype(int).reset_index(drop=True)

        self.row = np.repeat(periods.index, periods.exit - periods.entry + 1)
        self.day = np.concatenate(
            [np.arange(first, last + 1) for first, last in zip(periods.entry, periods.exit, strict=True)]
        )
        counts = sum(self.get_onset(condition) < self.day for condition in self.onsets)
        self.onsets["death"] = np.where(periods.has_died, periods.exit, NEVER)
        fields = pd.DataFrame(
            {
                "sex": pd.factorize(periods.sex)[0][self.row],
                "covariate_group": pd.factorize(periods.covariate_group)[0][self.row],
                "age_band": (self.day - convert_to_days(periods.birth_date)[self.row]) / 365.25 // 5,
                "calendar_period": (self.day.astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970) // 5,
                "count_band": np.array(list(map(band_condition_count, range(50))))[counts],
            }
        )
        self.max_count = counts.max()
        self.full_cell = fields.groupby(FULL_CELL).ngroup().to_numpy()
        self.age_sex_cell = fields.groupby(FULL_CELL[:-1]).ngroup().to_numpy()
        self.entry = periods.entry.to_numpy()[self.row]

    def get_onset(self, condition):
        return self.onsets[condition].to_numpy()[self.row]

    def select_periods(self, stratum):
        if stratum == "comparison":
            return self.periods.is_comparison.to_numpy()
        return (~self.periods.is_comparison & ((self.periods.stratum == stratum) | (stratum == "all"))).to_numpy()

    def count_cells(self, outcome, is_counted, cell, stratum="all", weights=1):
        """The events and days at risk in each cell, over the days where `is_counted`."""
        onset = self.get_onset(outcome)
        period_weights = self.select_periods(stratum) * weights
        if outcome == "menopausal_and_perimenopausal":
            period_weights = period_weights * (self.periods.sex == "female").to_numpy()
        at_risk = np.flatnonzero(is_counted & (self.day <= onset))
        day_weights = period_weights[self.row[at_risk]]
        is_event = self.day[at_risk] == onset[at_risk]
        return [np.bincount(cell[at_risk], values, cell.max() + 1) for values in (day_weights * is_event, day_weights)]

    def count_transition_cells(self, source, outcome, cell=None, window=None, **options):
        """Exposed events and days, then unexposed events and days."""
        cell = self.full_cell if cell is None else cell
        onset = self.get_onset(source)
        elapsed = self.day - onset
        is_exposed = elapsed >= self.gap_days
        if window:
            is_exposed &= (onset >= self.entry) & (window[0] * 365.25 < elapsed) & (elapsed <= window[1] * 365.25)
        return self.count_cells(outcome, is_exposed, cell, **options) + self.count_cells(
            outcome, elapsed < 0, cell, **options
        )

    def count_prefix_cells(self, conditions, stratum):
        *onsets, anchor = map(self.get_onset, conditions[:-1])
        after_anchor = (anchor >= self.entry) & (self.day - anchor >= self.gap_days)
        has_followed, has_none = after_anchor.copy(), after_anchor.copy()
        for earlier, later in zip(onsets, [*onsets[1:], anchor], strict=True):
            has_followed &= (later - earlier >= self.gap_days) & (later >= self.entry)
            has_none &= self.day < earlier
        return [
            values
            for is_counted in (has_followed, has_none)
            for values in self.count_cells(conditions[-1], is_counted, self.full_cell, stratum)
        ]

    def list_exits(self, source, outcome, stratum):
        """Each patient with incident `source` and no `outcome` by then: days to exit, and 1 (event), 2 (death) or 0."""
        start, event = self.onsets[source], self.onsets[outcome]
        is_included = self.select_periods(stratum) & (start >= self.periods.entry) & (start <= self.periods.exit)
        is_included &= (event > start) | (outcome == "death")
        is_included &= (self.periods.sex == "female") | (outcome != "menopausal_and_perimenopausal")
        status = np.select([event <= self.periods.exit, self.periods.has_died.astype(bool)], [1, 2], 0)
        return pd.DataFrame({"days": np.minimum(event, self.periods.exit) - start, "status": status})[is_included]


def estimate_ratio(events, days, reference_events, reference_days):
    """The Mantel-Haenszel estimate, its interval and the expected events, as Rothman and Greenland print them."""
    numerator = denominator = variance = expected = 0
    for a, time_1, b, time_0 in zip(events, days, reference_events, reference_days, strict=True):
        if total := time_1 + time_0:
            numerator += a * time_0 / total
            denominator += b * time_1 / total
            variance += (a + b) * time_1 * time_0 / total**2
            expected += (a + b) * time_1 / total
    if not denominator:
        return None, None, None, expected
    if not numerator:
        return 0, None, None, expected
    ratio, spread = numerator / denominator, math.exp(1.959964 * math.sqrt(variance / (numerator * denominator)))
    return ratio, ratio / spread, ratio * spread, expected
