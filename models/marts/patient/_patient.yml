anchors:
  - &patient_id
    name: patient_id
    description: The patient's id, as the patients table spells it.
  - &stratum
    name: stratum
    description: The stratum that the patient is analysed in.

models:
  - name: cohort
    description: One row per patient in the cohort. Row-level data.
    columns:
      - <<: *patient_id
        data_tests: [unique]
      - *stratum
      - {name: sex, description: "`male` or `female`; null only when sex is not a stratum."}
      - {name: age, description: "Years at entry, or the median over first diagnoses, as `stratum_age` says."}
      - {name: age_group, description: The band of `age_breaks` that this age falls in.}
      - {name: ethnic_group, description: As recorded; null when unknown.}
      - {name: deprivation_quintile, description: 1 is the most deprived; null when unknown.}
      - {name: entry_date, description: The first day of follow-up.}
      - {name: exit_date, description: "The last day of follow-up: death, deregistration or the end of the study."}
      - {name: first_diagnosis_date, description: The earliest of the patient's first diagnoses; null with none.}
      - {name: person_days, description: "Days to exit from the later of entry and the first diagnosis."}
      - {name: condition_count, description: "Long-term conditions by exit, prevalent or incident; flags do not count."}
      - {name: has_multimorbidity, description: Two or more conditions.}
      - {name: has_physical_mental_multimorbidity, description: At least one mental and one other condition.}
      - name: has_autism
        description: An autism code at any time up to exit. Null when the data has no source for one.
      - name: has_psychotropic_medication
        description: A psychotropic drug code at any time up to exit. Null when the data has no source for one.
      - {name: was_hospitalised, description: Admitted during follow-up. Null without stays.}
      - {name: has_long_stay, description: A stay of at least `long_stay_days` nights. Null without discharge dates.}
      - {name: has_long_stay_under_90, description: A long stay of under 90 nights. Null without discharge dates.}
      - {name: has_died, description: Died on `exit_date`. Null without deaths.}
      - {name: death_date, description: Null unless the patient died on `exit_date`.}
      - {name: cause_chapter, description: The ICD-10 chapter of the underlying cause of death.}

  - name: first_diagnoses
    description: One row per patient in the cohort and long-term condition. A view of row-level data.
    config: {materialized: view}
    columns:
      - *patient_id
      - {name: condition, description: An id from `results.study_conditions`.}
      - name: diagnosis_date
        description: >
          The earliest record that counts. A condition that must recur is dated at the record that confirms it or,
          under `method: paper`, at the record that is confirmed.
      - {name: has_earlier_record, description: The condition has a record before the patient's entry.}
      - name: is_incident
        description: >
          The diagnosis is dated on or after entry; otherwise it is prevalent. So is another condition that is recorded
          on the day when the patient enters by their first cohort record.

  - name: condition_indicators
    description: >
      One row per patient in the cohort, with a `has_` column for each condition. A study of over 500 conditions has
      no such columns: use `first_diagnoses`. A view of row-level data.
    config:
      materialized: view
      post_hook: "{{ mltc_trajectories.describe_condition_columns() }}"
    columns:
      - *patient_id
      - *stratum
