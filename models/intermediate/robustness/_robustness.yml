models:
  - name: int_replication_trajectories_loaded
    description: One row per trajectory that `replicate` names. `stratum` is null when the file has no such column.
    config:
      post_hook: "{{ mltc_trajectories.raise_validation_errors('invalid_input') }}"

  - name: int_replication_patient_counts
    description: >
      One row per loaded trajectory and stratum that it is searched for in, with the patients who follow it,
      whether or not its steps are significant. An unknown stratum or condition has a null number and no count.
    config: {materialized: ephemeral}

  - name: int_trajectories_recurring
    description: One row per kept trajectory and trajectory of a resample with the same conditions, in any order.
    config: {materialized: ephemeral}

  - name: int_comparison_cells_counted
    description: >
      One row per condition, group, sex and non-empty five-year band of age at entry, with the patients diagnosed
      and the sum of their ages at diagnosis.
    config: {materialized: ephemeral}
