models:
  - name: int_follow_up_bounded
    description: >
      One row per patient in the data, with their first eligible day and their exit. `failed_step` is the step of the
      cohort flow that excludes them, if it is 1 or 2. The `risk_` dates bound time at risk for transitions; they
      differ from the others only under `method: paper`.
    config: {tags: records}

  - name: int_records_matched
    description: >
      One row per usable record whose code names a condition or flag. Records have no key, so `records_reconcile`
      tests the grain by count.
    config: {tags: records}

  - name: int_entries_dated
    description: >
      One row per eligible patient with a record of the cohort's list, or per eligible patient with
      `comparison_group`, with their entry date and flags.
    config: {tags: records}

  - name: int_condition_histories_dated
    description: >
      One row per entered patient and diagnosed condition, grouped by that key. `diagnosis_date` follows the study's
      method and is null unless the condition is studied; `onset_date` follows the rules of time at risk.
    config: {tags: records}

  - name: int_stays_merged
    description: >
      One row per hospital stay, which counts if admitted during follow-up. Overlapping stays and same-day transfers
      are one stay, made of `row_count` input rows.
    config: {tags: records}

  - name: int_patients_selected
    description: One row per patient in the cohort or, with `is_comparison`, without a record of its list.
    config: {tags: records}
    columns:
      - {name: patient_number, data_tests: [unique]}

  - name: int_diagnoses_selected
    description: >
      One row per entered patient and diagnosed condition that pairs and trajectories use; join it to the selected
      patients. Under `method: incidence` it omits the conditions that define the cohort.
    config: {materialized: view}

  - name: int_risk_periods_bounded
    description: >
      One row per patient and group (cohort or comparison) with time at risk. `entry_date` and `exit_date` are both
      at risk, and `has_died` means a death on `exit_date`.
    config: {tags: records}

  - name: int_onsets_dated
    description: >
      One row per entered patient and condition, studied or not; join it to `int_risk_periods_bounded`. A condition
      that must recur is dated at the record that confirms it.
    config: {materialized: view}

  - name: int_record_outcomes_counted
    description: One row per table of events or stays, and outcome of its rows.
    config: {tags: records}

  - name: int_code_usage_counted
    description: One row per condition and code, with the cohort's records that count.
    config: {tags: records}

  - name: int_strata_numbered
    description: One row per stratum, empty ones included.
