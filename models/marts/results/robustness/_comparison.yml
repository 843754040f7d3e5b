models:
  - name: comparison
    description: >
      One row per condition, in the cohort and in the patients who lack only its defining code. Both groups
      meet `min_condition_count`. Standardised figures weight each group to the cohort's mix of sex and
      five-year bands of age on entry. Empty without `comparison_group`.
    columns:
      - {name: condition, description: The id used in the other tables.}
      - {name: condition_name, description: The condition in words.}
      - {name: body_system, description: The part of the body that it is filed under.}
      - {name: n_cohort, description: Patients in the cohort.}
      - {name: n_cohort_patients, description: Those with the condition.}
      - {name: cohort_percent, description: Their crude share of the cohort.}
      - {name: cohort_standardised_percent, description: Their share among the `n_standard` patients.}
      - {name: cohort_mean_age, description: Their mean age in years at its first diagnosis.}
      - {name: cohort_standardised_mean_age, description: That mean among the `n_standard` patients.}
      - {name: n_comparison, description: Patients in the comparison group.}
      - {name: n_comparison_patients, description: Those with the condition.}
      - {name: comparison_percent, description: Their crude share of the comparison group.}
      - {name: comparison_standardised_percent, description: That share if the group had the cohort's ages and sexes.}
      - {name: comparison_mean_age, description: Their mean age in years at its first diagnosis.}
      - {name: comparison_standardised_mean_age, description: That mean if the group had the cohort's ages and sexes.}
      - name: n_standard
        description: The standard population, which is the cohort less anyone of a sex and age band that the other group lacks.
      - {name: standardised_ratio, description: The cohort's standardised prevalence over the comparison group's.}
      - {name: standardised_ratio_low, description: The lower end of its 95% interval; null if either prevalence is 0.}
      - {name: standardised_ratio_high, description: The upper end of that interval.}
