models:
  - name: trajectory_followers
    description: >
      One row per patient and trajectory that the patient follows. Row-level data. It is a view, because the rows
      outnumber the patients many times over; copy it to a table for repeated queries.
    config: {materialized: view}
    columns:
      - &patient_id {name: patient_id, description: The id as written in the patients table.}
      - {name: trajectory_id, description: Joins to `results.trajectories`.}
      - {name: step_1_days, description: Days from the first condition to the second.}
      - {name: step_2_days, description: Days from the second condition to the third.}
      - {name: step_3_days, description: Days from the third condition to the fourth; null if there is none.}
      - {name: step_4_days, description: Days from the fourth condition to the fifth; null if there is none.}
      - {name: completion_date, description: "The date of the last diagnosis, or of death if that is the last step."}

  - name: cluster_members
    description: One row per patient and cluster with a trajectory that the patient follows. Row-level data.
    columns:
      - *patient_id
      - &stratum {name: stratum, description: The group of patients analysed together.}
      - {name: cluster, description: The cluster's number within the stratum. A patient can be in several.}
      - {name: trajectory_count, description: The cluster's trajectories that the patient follows.}
      - {name: completion_date, description: The date on which the patient first completed one of them.}
      - {name: is_completed_by_death, description: All of them end in death. False without `include_death_step`.}

  - name: survival_days
    description: >
      One row per cluster and length of follow-up after completion, for patients who completed a trajectory alive.
      Most rows count one patient, so this is row-level data.
    columns:
      - *stratum
      - {name: cluster, description: The cluster's number within the stratum.}
      - {name: day_count, description: "Days from completing a trajectory (or entry, if later) to exit."}
      - {name: n_leaving, description: Patients whose follow-up ends after that many days.}
      - {name: n_deaths, description: Those of them who died.}
