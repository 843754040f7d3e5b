# Days are integers since 1970, and an `end_day` is exclusive. Stratum 0 is the pooled cohort and -1 the comparison
# group. Condition 0 is death. A model with no test ends in a `group by` of its grain, or is not stored.
models:
  - name: int_risk_periods_weighted
    description: One row per resample, patient and group (cohort or comparison), with their days at risk.

  - name: int_outcomes_dated
    description: One row per patient and outcome, which is death or a studied condition that does not define the cohort.

  - name: int_exposures_dated
    description: One row per patient and condition of `int_outcomes_dated`, with the day on which exposure starts.
    config: {materialized: ephemeral}

  - name: int_segments_split
    description: >
      One row per row of `int_risk_periods_weighted` and run of days in one cell. `person_time_reconciles` tests that
      the segments cover each day once.

  - name: int_condition_time_summed
    description: >
      One row per resample, stratum, cell level, cell and outcome, with its time as an exposure and as an outcome.
      At the `full` level, a cell in which nobody has the outcome has no row.

  - name: int_transitions_counted
    description: >
      One row per resample, stratum and tested pair: its exposed events, and a bound for the screen. Empty if no pair
      is screened out.

  - name: int_transitions_screened
    description: One row per ordered pair that is estimated exactly, in every stratum.

  - name: int_transitions_estimated
    description: One row per resample, stratum and screened pair with an exposed event.

  - name: int_transitions_tested
    description: One row per cohort row of `int_transitions_estimated`. Its grain is tested in `transitions`.

  - name: int_window_cells_counted
    description: >
      One row per cohort cell, pair that is significant in any stratum, and window after an incident condition.

  - name: int_transition_exits_counted
    description: One row per significant transition, listing by day since an incident A the patients who leave follow-up.

  - name: int_comparison_rates_estimated
    description: One row per outcome, when there is a comparison group. Its grain is tested in `comparison_rates`.

  - name: int_prefix_rate_ratios_estimated
    description: One row per trajectory of the study whose last step can be compared with and without its prefix.
