models:
  - name: int_steps_allowed
    description: >
      One row per resample, stratum and ordered pair that can be a step of a trajectory. `is_directed` means that
      the reverse step is not allowed.

  - name: int_patient_steps_joined
    description: One row per cohort patient and step that the patient takes, among those that any resample allows.

  - name: int_trajectories_selected
    description: One row per resample, stratum and kept trajectory.

  - name: int_trajectory_limit_violations
    description: One row if the study keeps too many trajectories, which stops the build before clustering.
    config:
      post_hook: "{{ mltc_trajectories.raise_validation_errors('limit_exceeded') }}"

unit_tests:
  - name: transition_step_needs_min_gap_and_incident_target
    description: >
      Patient 1 has a prevalent origin. Patient 2 has a gap of 182 days, patient 3 a prevalent target and patient 4
      the reverse order. Patient 4 also dies 183 days after condition 2.
    model: int_patient_steps_joined
    given:
      - input: ref('mltc_trajectories', 'settings')
        rows: [{trajectory_steps: transitions, min_gap_days: 183}]
      - input: ref('mltc_trajectories', 'int_steps_allowed')
        rows:
          - {stratum_number: 1, from_number: 1, to_number: 2}
          - {stratum_number: 1, from_number: 2, to_number: 0}
      - input: ref('mltc_trajectories', 'int_patients_resampled')
        format: sql
        rows: select 0 as resample, 1 as stratum_number, unnest([1, 2, 3, 4]) as patient_number
      - input: ref('mltc_trajectories', 'int_patients_selected')
        format: sql
        rows: select 4 as patient_number, true as has_died, date '2001-01-01' + 183 as death_date
      - input: ref('mltc_trajectories', 'int_diagnoses_selected')
        format: sql
        rows: >
          select *, date '2001-01-01' + day as diagnosis_date, day >= 0 as is_incident from (values
          (1, 1, -183), (1, 2, 0), (2, 1, 0), (2, 2, 182), (3, 1, -400), (3, 2, -1), (4, 2, 0), (4, 1, 183)
          ) as diagnoses (patient_number, condition_number, day)
    expect:
      rows:
        - {patient_number: 1, from_number: 1, to_number: 2, gap_days: 183}
        - {patient_number: 4, from_number: 2, to_number: 0, gap_days: 183}

  - name: most_frequent_order_of_pairs_is_kept_with_10_patients
    description: 1, 2, 3 ties with 2, 1, 3. 4, 2, 1 is more frequent than 1, 2, 4. 1, 3, 4 has 9 patients.
    model: int_trajectories_selected
    overrides:
      macros: {get_trajectory_length: 3}
    given:
      - input: ref('mltc_trajectories', 'settings')
        rows: [{trajectory_steps: pairs, min_trajectory_patients: 10}]
      - &conditions
        input: ref('mltc_trajectories', 'conditions')
        format: sql
        rows: >
          select range as condition_number, 'c' || range as condition, '' as name, true as is_studied,
          false as defines_cohort from range(1, 4096)
      - &steps
        input: ref('mltc_trajectories', 'int_steps_allowed')
        format: sql
        rows: >
          select 0 as resample, 1 as stratum_number, *
          from unnest([1, 2, 3, 4, 4095]) as origins (from_number), unnest([0, 1, 2, 3, 4, 4095]) as targets (to_number)
      - &patients
        input: ref('mltc_trajectories', 'int_patients_resampled')
        format: sql
        rows: select 0 as resample, unnest([1, 2, 3, 4, 5]) as patient_number, unnest([10, 10, 10, 11, 9]) as weight
      - input: ref('mltc_trajectories', 'int_patient_steps_joined')
        format: sql
        rows: >
          select patient_number, 1 as stratum_number, 1 as gap_days, null as to_date,
          unnest(path[:-2]) as from_number, unnest(path[2:]) as to_number from (values
          (1, [2, 1, 3]), (2, [1, 2, 3]), (3, [1, 2, 4]), (4, [4, 2, 1]), (5, [1, 3, 4])) as paths (patient_number, path)
    expect:
      rows:
        - {conditions: "['c1', 'c2', 'c3']", n_patients: 10}
        - {conditions: "['c4', 'c2', 'c1']", n_patients: 11}

  - name: every_order_of_transitions_is_kept
    description: Also decodes the highest condition number, and death, at the greatest length.
    model: int_trajectories_selected
    overrides:
      macros: {get_trajectory_length: 5}
    given:
      - input: ref('mltc_trajectories', 'settings')
        rows: [{trajectory_steps: transitions, min_trajectory_patients: 10}]
      - *conditions
      - *steps
      - *patients
      - input: ref('mltc_trajectories', 'int_patient_steps_joined')
        format: sql
        rows: >
          select patient_number, 1 as stratum_number, 1 as gap_days, null as to_date,
          unnest(path[:-2]) as from_number, unnest(path[2:]) as to_number
          from (values (1, [4095, 1, 2, 3, 0]), (4, [3, 2, 1, 4095, 0])) as paths (patient_number, path)
    expect:
      rows:
        - {conditions: "['c4095', 'c1', 'c2', 'c3', 'death']", n_patients: 10}
        - {conditions: "['c3', 'c2', 'c1', 'c4095', 'death']", n_patients: 11}
