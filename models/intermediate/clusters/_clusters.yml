models:
  - name: int_strata_clustered
    description: >
      One row per resample and stratum that has a trajectory. Its lists contain each trajectory's cluster and,
      for resample 0, the scores, edges and condition similarities, so that clustering runs once.

  - name: int_trajectories_clustered
    description: One row per resample, stratum and kept trajectory, with its cluster and silhouette.
