models:
  - name: transitions
    description: >
      One row per stratum and ordered pair A → B with an exposed event: is B diagnosed at a higher rate after A than in
      comparable patients without A? With over 100 conditions, pairs that cannot be significant have no row.
    data_tests:
      - unique: {arguments: {column_name: "stratum || '|' || from_condition || '|' || to_condition"}}
    columns:
      - &stratum {name: stratum, description: "The stratum, or `all` for the pooled cohort."}
      - &from_condition {name: from_condition, description: "The id of A, the earlier condition."}
      - &to_condition {name: to_condition, description: "The id of B, the outcome, or `death`."}
      - {name: from_condition_name, description: The name of A.}
      - {name: to_condition_name, description: The name of B.}
      - {name: n_events, description: "Patients with incident B at least `min_gap_days` after A: the exposed events."}
      - &expected_events
        name: expected_events
        description: The exposed events expected if exposed and unexposed time had one rate in each cell.
      - {name: exposed_person_years, description: "Time at risk of B, from `min_gap_days` after A."}
      - {name: n_unexposed_events, description: Patients with incident B before any A.}
      - {name: unexposed_person_years, description: Time at risk of B before any A.}
      - name: rate_ratio
        description: >
          The Mantel-Haenszel ratio of the exposed to the unexposed rate, over sex, age, period, number of conditions and
          `adjust_for`. Null when the compared cells have no unexposed event.
      - &rate_ratio_low {name: rate_ratio_low, description: The lower limit of its 95% Greenland-Robins interval.}
      - &rate_ratio_high {name: rate_ratio_high, description: The upper limit of that interval.}
      - {name: age_sex_rate_ratio, description: The same ratio with the number of conditions left out of the cells.}
      - {name: p_value, description: "The two-sided Poisson tail of `n_events` against `expected_events`; null if untested."}
      - {name: corrected_p, description: "`p_value`, corrected for the pairs tested in the stratum."}
      - {name: is_tested, description: "Whether `n_events` reaches `min_pair_patients`."}
      - name: is_significant
        description: Whether `corrected_p` is below `transition_alpha` and the ratio is at least `min_rate_ratio`.
      - {name: is_bidirectional, description: "Whether B → A is significant as well, which suggests a shared cause."}
      - {name: median_gap_years, description: "The median time from A to B over the `n_events` patients."}
      - name: heterogeneity_p
        description: In pooled rows, the uncorrected p of Cochran's Q for a difference between the strata that tested the pair.
      - name: n_comparison_events
        description: In significant pooled rows, the transition's exposed events in the comparison group. With none, the test is null.
      - {name: comparison_rate_ratio, description: The transition's rate ratio in the comparison group.}
      - {name: comparison_rate_ratio_low, description: The lower limit of its 95% interval.}
      - {name: comparison_rate_ratio_high, description: The upper limit of that interval.}
      - name: cohort_interaction_p
        description: The uncorrected two-sided p for a difference between `rate_ratio` and `comparison_rate_ratio`.
      - name: is_stronger_in_cohort
        description: Whether the cohort's ratio is the higher, with that p below `transition_alpha` after correction.

  - name: transition_windows
    description: One row per significant transition and window of time after an incident A.
    data_tests:
      - unique: {arguments: {column_name: "stratum || '|' || from_condition || '|' || to_condition || '|' || time_window"}}
    columns:
      - *stratum
      - *from_condition
      - *to_condition
      - name: time_window
        description: "`up_to_1_year` (from `min_gap_days` to day 365), `1_to_5_years` (to day 1,826) or `over_5_years`."
      - {name: n_events, description: Patients with incident B in the window.}
      - {name: exposed_person_years, description: Time at risk of B in the window.}
      - *expected_events
      - {name: rate_ratio, description: "The window's rate against unexposed time, over the cells of `transitions`."}
      - *rate_ratio_low
      - *rate_ratio_high

  - name: transition_risks
    description: One row per significant transition and horizon, with the absolute risk of B after an incident A.
    data_tests:
      - unique: {arguments: {column_name: "stratum || '|' || from_condition || '|' || to_condition || '|' || horizon_years"}}
    columns:
      - *stratum
      - *from_condition
      - *to_condition
      - {name: horizon_years, description: "1, 5 or 10 years after A."}
      - {name: n_patients, description: Patients with incident A who did not have B by that day.}
      - {name: n_events, description: "Those with B by the horizon, within `min_gap_days` too."}
      - {name: n_deaths, description: "Those who died without B by the horizon; 0 when the outcome is death, null without death data."}
      - {name: n_at_risk, description: Those still followed and without B on the horizon's last morning.}
      - name: risk
        description: The Aalen-Johansen risk, from 0 to 1, with death competing. Null when `n_at_risk` is 0.
      - {name: risk_low, description: "The lower limit of its 95% log-log interval; null for a risk of 0 or 1."}
      - {name: risk_high, description: The upper limit of that interval.}

  - name: comparison_rates
    description: >
      One row per condition and for death, comparing incidence in the cohort with the rest. Empty without `comparison_group`.
    columns:
      - name: outcome
        description: The condition's id, or `death`.
        data_tests: [unique]
      - {name: outcome_name, description: The outcome's name.}
      - {name: n_cohort_events, description: Patients with the outcome during their time in the cohort.}
      - {name: cohort_person_years, description: The cohort's time at risk of the outcome.}
      - {name: n_comparison_events, description: Patients with the outcome during comparison time.}
      - name: comparison_person_years
        description: Time at risk of patients outside the cohort, and of its patients before their first cohort record.
      - {name: expected_events, description: The cohort's events expected if both groups had one rate in each cell.}
      - name: rate_ratio
        description: The Mantel-Haenszel ratio of the cohort's rate to the rest's, over sex, age, period and `adjust_for`.
      - *rate_ratio_low
      - *rate_ratio_high
      - name: p_value
        description: The two-sided binomial tail of the cohort's share of events; null with under `min_pair_patients` events.
      - {name: corrected_p, description: "`p_value`, corrected for the outcomes tested."}
      - {name: is_significant, description: "Whether `corrected_p` is below `transition_alpha`, in either direction."}
