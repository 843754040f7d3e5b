anchors:
  - &sex
    name: sex
    description: "`male`, `female`, `unknown`, or `all` for the whole cohort."

models:
  - name: cohort_flow
    description: One row per step in selecting the cohort (the paper's Figure S2).
    columns:
      - {name: step, description: "The order of the steps, from 0 for every patient in the data."}
      - {name: description, description: What a patient needs to pass the step.}
      - {name: n_remaining, description: Patients who pass this step and all before it.}
      - {name: n_excluded, description: Patients excluded at this step; null at step 0.}
      - {name: is_applied, description: False when the settings turn the step off.}

  - name: baseline_characteristics
    description: >
      Table 1 of a journal article: one row per population, characteristic and category. Pivot it on `population`.
      An empty population, and a characteristic that the data lacks, have no rows.
    data_tests:
      - unique:
          arguments:
            column_name: population_order || '|' || row_order
    columns:
      - name: level
        description: >
          `cohort`, `stratum` or `comparison`. The comparison group includes cohort patients for their time before
          entry, so the two can overlap.
      - {name: population, description: "`all`, a stratum, or `comparison`."}
      - name: characteristic
        description: >
          A count: `patients`, `sex`, `ethnic_group`, `deprivation_quintile`, `died`, `prevalent_condition` or
          `incident_condition`. Or a distribution: `age_at_entry`, `follow_up_years`, `prevalent_condition_count` or
          `incident_condition_count`.
      - {name: category, description: "The characteristic's value or condition id, `unknown`, or `all`."}
      - {name: population_name, description: The column heading.}
      - {name: population_order, description: "The column's position, from 1."}
      - {name: row_order, description: "The row's position, from 1. The cohort's commonest conditions come first."}
      - {name: label, description: The row heading.}
      - {name: n_population, description: Patients in the population.}
      - {name: n_patients, description: Those of them in the category; null for a distribution.}
      - {name: percent, description: "`n_patients` as a share of `n_population`."}
      - {name: mean, description: The distribution's mean; null for a count.}
      - {name: sd, description: Its sample standard deviation.}
      - {name: median, description: Its median.}
      - {name: lower_quartile, description: "Its 25th percentile, interpolated."}
      - {name: upper_quartile, description: "Its 75th percentile, interpolated."}

  - name: characteristics
    description: One row per sex, characteristic and non-empty category (the paper's Tables 1 and S3).
    data_tests:
      - unique:
          arguments:
            column_name: sex || '|' || characteristic || '|' || category
    columns:
      - *sex
      - {name: characteristic, description: "`age_group`, `ethnic_group`, `deprivation_quintile`, or `all`."}
      - {name: category, description: "The characteristic's value, `unknown`, or `all`."}
      - {name: n_patients, description: Patients of this sex in the category.}
      - {name: percent, description: Their share of all patients of this sex.}
      - {name: mean_conditions, description: The mean number of long-term conditions per patient.}
      - {name: sd_conditions, description: The sample standard deviation of that number.}
      - {name: n_multimorbid, description: Patients with two or more conditions.}
      - {name: multimorbid_percent, description: "`n_multimorbid` as a share of `n_patients`."}
      - {name: n_physical_mental, description: Patients with at least one mental and one other condition.}
      - {name: physical_mental_percent, description: "`n_physical_mental` as a share of `n_patients`."}

  - name: condition_counts
    description: One row per sex and number of conditions (Table S2).
    columns:
      - *sex
      - name: conditions
        description: "The number of long-term conditions: `1` to `5` or `6+`, and `0` if `min_condition_count` is 0."
      - {name: n_patients, description: Patients of this sex with that number.}
      - {name: percent, description: Their share of all patients of this sex.}

  - name: prevalence
    description: One row per population and condition, zeros included (Tables S4 and S5).
    columns:
      - {name: level, description: "The kind of population: `cohort`, `sex` or `stratum`."}
      - {name: population, description: "`all`, a sex or a stratum."}
      - {name: condition, description: An id from `study_conditions`.}
      - {name: condition_name, description: The condition's display name.}
      - {name: body_system, description: The body system that the condition belongs to.}
      - {name: n_population, description: Patients in the population.}
      - {name: n_patients, description: "Those with the condition by their exit, prevalent or incident."}
      - {name: n_with_earlier_record, description: Those of `n_patients` with a record of it before entry.}
      - {name: percent, description: "`n_patients` as a share of `n_population`."}
      - name: n_prevalent
        description: Those of `n_patients` diagnosed before entry. It needs `use_earlier_records`.
      - {name: n_incident, description: Those of `n_patients` diagnosed during follow-up.}
