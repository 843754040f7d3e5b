anchors:
  - &stratum
    name: stratum
    description: The group of patients analysed together; see `stratum_summary`.

models:
  - name: condition_pairs
    description: >
      One row per stratum and pair of conditions that occurs in a patient (Table 2). With more than 500 conditions it
      lists only tested pairs, and the adjusted test is null unless `association_test` is `adjusted`.
    columns:
      - *stratum
      - {name: condition_a, description: The condition whose id sorts first.}
      - {name: condition_b, description: The condition whose id sorts last.}
      - {name: condition_a_name, description: Condition A in words.}
      - {name: condition_b_name, description: Condition B in words.}
      - {name: n_stratum, description: Patients in the stratum.}
      - {name: n_a, description: Patients with A.}
      - {name: n_b, description: Patients with B.}
      - {name: n_both, description: "Patients with both, however close together."}
      - {name: n_a_first, description: Patients diagnosed with A at least `min_gap_days` before B.}
      - {name: n_b_first, description: Patients diagnosed with B at least `min_gap_days` before A.}
      - {name: mean_gap_years, description: "Mean years between the two diagnoses, over everyone with both."}
      - {name: sd_gap_years, description: The sample standard deviation of those years.}
      - {name: lower_quartile_gap_years, description: Their 25th percentile.}
      - {name: median_gap_years, description: Their 50th percentile.}
      - {name: upper_quartile_gap_years, description: Their 75th percentile.}
      - {name: median_a_first_years, description: Median years from A to B among the `n_a_first` patients.}
      - {name: median_b_first_years, description: Median years from B to A among the `n_b_first` patients.}
      - {name: is_tested, description: "`n_a_first + n_b_first` reaches `min_pair_patients`. If not, tests are null."}
      - {name: fisher_p, description: "Fisher's exact test, two-sided and uncorrected. 0 when too small to hold."}
      - {name: fisher_log10_p, description: "The base-10 logarithm of `fisher_p`, exact where that underflows."}
      - {name: odds_ratio, description: "The crude odds ratio; below 1, the pair is rarer than chance."}
      - {name: odds_ratio_low, description: The lower end of its 95% interval.}
      - {name: odds_ratio_high, description: The upper end of its 95% interval.}
      - {name: relative_risk, description: The risk of B in patients with A over that in patients without.}
      - {name: relative_risk_low, description: The lower end of its 95% interval.}
      - {name: relative_risk_high, description: The upper end of its 95% interval.}
      - name: adjusted_odds_ratio
        description: The Mantel-Haenszel odds ratio over five-year birth bands by two-year follow-up bands.
      - {name: adjusted_odds_ratio_low, description: The lower end of its 95% interval.}
      - {name: adjusted_odds_ratio_high, description: The upper end of its 95% interval.}
      - {name: adjusted_p, description: "The Cochran-Mantel-Haenszel test over the same bands, uncorrected."}
      - {name: adjusted_log10_p, description: The base-10 logarithm of `adjusted_p`.}
      - {name: adjusted_corrected_p, description: "`adjusted_p` after `correction`, to compare with `pair_alpha`."}
      - {name: corrected_p, description: "The p-value that `association_test` chooses, after `correction`."}
      - {name: is_significant, description: "`corrected_p` is below `pair_alpha`."}
      - {name: survives_adjustment, description: "`adjusted_corrected_p` is below `pair_alpha`, with the same `association`."}
      - {name: association, description: "`positive`, or `inverse` for a pair that is rarer than chance."}
      - {name: direction_p, description: The two-sided binomial test of `n_a_first` against `n_b_first`.}
      - {name: direction, description: "`a_to_b`, `b_to_a` or `either`; null unless the pair is significant."}
      - name: is_supported
        description: A significant pooled transition runs in the pair's `direction`, or either way if it has none.

  - name: trajectories
    description: One row per stratum and kept trajectory (Tables S10 to S13).
    data_tests:
      - unique:
          arguments:
            column_name: concat_ws('|', stratum, condition_1, condition_2, condition_3, condition_4, condition_5)
    columns:
      - *stratum
      - {name: trajectory_id, description: Joins to `patient.trajectory_followers`. It differs between studies.}
      - {name: condition_1, description: The condition diagnosed first.}
      - {name: condition_2, description: The condition diagnosed second.}
      - {name: condition_3, description: "The condition diagnosed third. With `include_death_step`, the last may be `death`."}
      - {name: condition_4, description: The condition diagnosed fourth; null when `trajectory_length` is 3.}
      - {name: condition_5, description: The condition diagnosed fifth; null unless `trajectory_length` is 5.}
      - {name: trajectory_name, description: "The conditions in words, in order."}
      - {name: has_inverse_step, description: One of the steps is a pair that is rarer than chance. False with transitions.}
      - {name: is_supported, description: Every step is a significant pooled transition.}
      - name: has_significant_pairs
        description: The paper's test; every step between conditions is a significant pair in an allowed direction.
      - name: n_patients
        description: >
          Followers: patients diagnosed in this order. With transitions as steps, each diagnosis after the first is
          incident and at least `min_gap_days` after the last; with pairs, it is on any later date.
      - {name: cluster, description: The cluster's number within the stratum.}
      - name: silhouette
        description: How well it fits its cluster, from -1 to 1. Null when the stratum is one cluster.
      - {name: median_step_1_years, description: Median years from the first condition to the second.}
      - {name: median_step_2_years, description: Median years from the second condition to the third.}
      - {name: median_step_3_years, description: "Median years from the third condition to the fourth, if any."}
      - {name: median_step_4_years, description: "Median years from the fourth condition to the fifth, if any."}
      - {name: n_deaths, description: Followers who died during follow-up. Null without deaths.}
      - {name: mortality_percent, description: "`n_deaths` as a share of `n_patients`."}
      - {name: n_long_stay, description: Followers with a long hospital stay. Null without stays.}
      - {name: long_stay_percent, description: "`n_long_stay` as a share of `n_patients`."}
      - name: prefix_rate_ratio
        description: >
          For A → B → C, the rate of C after A then B, over its rate after B without A. A longer trajectory is
          compared with its last step alone. Null where it cannot be estimated.
      - {name: prefix_rate_ratio_low, description: The lower end of its 95% interval.}
      - {name: prefix_rate_ratio_high, description: The upper end of its 95% interval.}
