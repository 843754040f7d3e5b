models:
  - name: int_size_limit_violations
    description: One row per limit that the study exceeds. Any row stops the build before the expensive models.
    config:
      post_hook: "{{ mltc_trajectories.raise_validation_errors('limit_exceeded') }}"

  - name: int_patients_resampled
    description: >
      One row per resample and cohort patient drawn in it. Resample 0 is the cohort itself, with weight 1, so
      resamples use the same models as the study. `band` is null where the adjusted test is not run.

  - name: int_band_conditions_counted
    description: One row per resample, stratum, band of the adjusted test and condition that occurs in it.

  - name: int_pairs_counted
    description: >
      One row per resample, stratum and pair that occurs in a patient. `is_listed` rows are those of
      `results.condition_pairs`, and only they have gap statistics.

  - name: int_pair_bands_summed
    description: >
      One row per resample, stratum and tested pair, with the Mantel-Haenszel terms summed over the bands in which
      the pair occurs. `mltc.stats.adjusted_test` defines the terms and adds the other bands.

  - name: int_pairs_tested
    description: One row per resample, stratum and tested pair. `results.condition_pairs` describes the columns.

unit_tests:
  - name: pair_is_tested_with_10_patients_183_days_apart
    description: Both pairs have 11 patients. Gaps of 182 days leave the second with 9 in a known order.
    model: int_pairs_counted
    given:
      - input: ref('mltc_trajectories', 'settings')
        rows: [{min_gap_days: 183, min_pair_patients: 10}]
      - input: ref('mltc_trajectories', 'conditions')
        rows: []
      - input: ref('mltc_trajectories', 'int_patients_resampled')
        format: sql
        rows: >
          select 0 as resample, 1 as stratum_number, 1 as band, *
          from (values (1, 9), (2, 1), (3, 1)) as patients (patient_number, weight)
      - input: ref('mltc_trajectories', 'int_band_conditions_counted')
        format: sql
        rows: >
          select 0 as resample, 1 as stratum_number, 11 as n_stratum, 11 as n_patients,
          unnest([1, 2, 3]) as condition_number
      - input: ref('mltc_trajectories', 'int_diagnoses_selected')
        format: sql
        rows: >
          select patient_number, condition_number, date '2001-01-01' + day as diagnosis_date from (values
          (1, 1, 0), (1, 2, 183), (1, 3, 183), (2, 1, 0), (2, 2, -183), (2, 3, -182), (3, 1, 0), (3, 2, 0), (3, 3, 182)
          ) as diagnoses (patient_number, condition_number, day)
    expect:
      rows:
        - {number_a: 1, number_b: 2, n_both: 11, n_a_first: 9, n_b_first: 1, is_tested: true}
        - {number_a: 1, number_b: 3, n_both: 11, n_a_first: 9, n_b_first: 0, is_tested: false}
        - {number_a: 2, number_b: 3, n_both: 11, n_a_first: 0, n_b_first: 0, is_tested: false}
