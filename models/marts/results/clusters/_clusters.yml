anchors:
  - &stratum
    name: stratum
    description: The group of patients analysed together; see `stratum_summary`.
  - &cluster
    name: cluster
    description: The cluster's number within the stratum, by descending summed patients.
  - &wilson_low The lower end of the share's 95% Wilson interval.
  - &wilson_high The upper end of the share's 95% Wilson interval.

models:
  - name: clusters
    description: One row per stratum and cluster, with its patients' outcomes (Tables 3 and S14).
    columns:
      - *stratum
      - *cluster
      - {name: cluster_name, description: Its two most frequent body systems; a condition without one is named itself.}
      - {name: trajectory_count, description: Trajectories in the cluster.}
      - name: n_patients_summed
        description: The paper's "N patients", which counts a patient once for each trajectory they follow.
      - {name: n_unique_patients, description: "Patients who follow at least one of its trajectories."}
      - {name: mean_age, description: The mean of the unique patients' `age`.}
      - {name: sd_age, description: The sample standard deviation of their age.}
      - name: n_autism
        description: Unique patients with an autism code. Null without the input for it.
      - {name: autism_percent, description: Their share of `n_unique_patients`.}
      - {name: autism_percent_low, description: *wilson_low}
      - {name: autism_percent_high, description: *wilson_high}
      - name: n_psychotropic_medication
        description: Unique patients with a psychotropic drug code. Null without the input for it.
      - {name: psychotropic_medication_percent, description: Their share of `n_unique_patients`.}
      - {name: psychotropic_medication_percent_low, description: *wilson_low}
      - {name: psychotropic_medication_percent_high, description: *wilson_high}
      - name: n_hospitalised
        description: Unique patients with an admission during follow-up. Null without the input for it.
      - {name: hospitalised_percent, description: Their share of `n_unique_patients`.}
      - {name: hospitalised_percent_low, description: *wilson_low}
      - {name: hospitalised_percent_high, description: *wilson_high}
      - name: n_long_stay
        description: Unique patients with a stay of at least `long_stay_days` nights (long stay I). Null without the input for it.
      - {name: long_stay_percent, description: Their share of `n_unique_patients`.}
      - {name: long_stay_percent_low, description: *wilson_low}
      - {name: long_stay_percent_high, description: *wilson_high}
      - name: n_long_stay_under_90
        description: Unique patients with a long stay of under 90 nights (long stay II). Null without the input for it.
      - {name: long_stay_under_90_percent, description: Their share of `n_unique_patients`.}
      - {name: long_stay_under_90_percent_low, description: *wilson_low}
      - {name: long_stay_under_90_percent_high, description: *wilson_high}
      - name: n_deaths
        description: Unique patients with a death during follow-up. Null without the input for it.
      - {name: deaths_percent, description: Their share of `n_unique_patients`.}
      - {name: deaths_percent_low, description: *wilson_low}
      - {name: deaths_percent_high, description: *wilson_high}
      - {name: person_years, description: Years from each patient's first diagnosis to their exit. Null without deaths.}
      - name: mortality_rate
        description: >
          Deaths per 100 person-years, as in the paper. It counts years before a trajectory is complete, in which
          no patient can have died; `cluster_survival_rates` does not.
      - {name: mortality_rate_low, description: The lower end of its 95% interval (Byar).}
      - {name: mortality_rate_high, description: The upper end of its 95% interval (Byar).}

  - name: cluster_conditions
    description: One row per cluster and condition in its trajectories (Tables S8 and S9).
    columns:
      - *stratum
      - *cluster
      - {name: condition, description: An id from `study_conditions`.}
      - {name: condition_name, description: The condition in words.}
      - {name: body_system, description: The system that the condition is filed under.}
      - {name: trajectory_count, description: The cluster's trajectories that hold the condition.}
      - {name: percent, description: Their share of the cluster's trajectories.}

  - name: cluster_systems
    description: One row per cluster and body system in its trajectories (Table 3).
    columns:
      - *stratum
      - *cluster
      - {name: body_system, description: The system that the conditions are filed under.}
      - {name: slot_count, description: Positions in the cluster's trajectories that the system's conditions fill.}
      - {name: percent, description: Their share of all positions in the cluster's trajectories.}

  - name: cluster_steps
    description: One row per cluster and consecutive step in its trajectories (the arrows of Figure 2).
    columns:
      - *stratum
      - *cluster
      - {name: from_condition, description: The earlier condition of the step.}
      - {name: to_condition, description: "The later condition of the step, or `death`."}
      - {name: association, description: "`positive`, or `inverse` for a pair that is rarer than chance."}
      - {name: is_directed, description: The reverse step is not significant.}
      - {name: trajectory_count, description: The cluster's trajectories that take the step.}
      - {name: n_patients_summed, description: The sum of those trajectories' patients.}

  - name: causes_of_death
    description: >
      One row per ICD-10 chapter, for the cohort and for each cluster (Figure 4). Empty without causes of death.
    columns:
      - {name: stratum, description: The cluster's stratum; null for the whole cohort.}
      - {name: cluster, description: The cluster's number; null for the whole cohort.}
      - {name: chapter, description: "The chapter of the underlying cause, in Roman numerals, or `unknown`."}
      - {name: chapter_name, description: The chapter in words.}
      - {name: n_deaths, description: Patients who died of such a cause during follow-up.}
      - {name: percent, description: Their share of the group's deaths.}

unit_tests:
  - name: cluster_is_named_after_two_systems_or_conditions_without_one
    model: clusters
    given:
      - input: ref('mltc_trajectories', 'cluster_conditions')
        format: sql
        rows: >
          select 'all' as stratum, * from (values
          (1, 'Stroke', 'Nervous', 3), (1, 'Epilepsy', 'Nervous', 3), (1, 'Reflux', 'Digestive', 5), (1, 'Gout', 'Other', 1),
          (2, 'COPD', 'Other', 4), (2, 'Gout', 'Other', 5), (2, 'Stroke', 'Nervous', 3),
          (3, 'D50', 'Blood and immune', 2), (3, 'H25', 'Eye', 1), (4, 'Stroke', 'Nervous', 1)
          ) as shares (cluster, condition_name, body_system, trajectory_count)
      - input: ref('mltc_trajectories', 'trajectories')
        format: sql
        rows: &clusters select 'all' as stratum, unnest([1, 2, 3, 4]) as cluster, 1 as n_patients, 1 as patient_id
      - input: ref('mltc_trajectories', 'cluster_members')
        format: sql
        rows: *clusters
      - input: ref('mltc_trajectories', 'cohort')
        rows: [{patient_id: 1}]
    expect:
      rows:
        - {cluster: 1, cluster_name: Nervous and digestive}
        - {cluster: 2, cluster_name: Gout and COPD}
        - {cluster: 3, cluster_name: Blood and immune; eye}
        - {cluster: 4, cluster_name: Nervous}
