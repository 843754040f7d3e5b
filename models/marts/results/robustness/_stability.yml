anchors:
  - &stratum {name: stratum, description: The group of patients analysed together.}
  - &stratum_name {name: stratum_name, description: That group in words.}
  - &cluster {name: cluster, description: The cluster's number within its stratum in the real data.}
  - &resample_count {name: resample_count, description: How many times the patients were resampled.}

models:
  - name: pair_stability
    description: One row per stratum and tested pair, with how often its finding recurs. Empty without `resamples`.
    columns:
      - *stratum
      - *stratum_name
      - {name: condition_a, description: The condition whose id sorts first.}
      - {name: condition_b, description: The condition whose id sorts last.}
      - {name: condition_a_name, description: Condition A in words.}
      - {name: condition_b_name, description: Condition B in words.}
      - {name: is_significant, description: The verdict in the real data.}
      - {name: association, description: "`positive` or `inverse`, in the real data."}
      - {name: direction, description: "`a_to_b`, `b_to_a` or `either` in the real data; null if not significant."}
      - *resample_count
      - {name: significant_percent, description: Resamples in which it is significant with the same association.}
      - name: same_direction_percent
        description: Resamples in which it also has the same direction; null if the real data gives it none.

  - name: transition_stability
    description: >
      One row per stratum and transition that is significant in the real data or in a resample. Empty without
      `resamples`, and with `trajectory_steps: pairs`.
    columns:
      - {name: stratum, description: "The group of patients analysed together, or `all` for the pooled transitions."}
      - *stratum_name
      - {name: from_condition, description: The earlier condition.}
      - {name: to_condition, description: "The later condition, or `death`."}
      - {name: from_condition_name, description: The earlier condition in words.}
      - {name: to_condition_name, description: The later condition in words.}
      - {name: is_significant, description: The verdict in the real data.}
      - *resample_count
      - {name: significant_percent, description: Resamples in which it is significant.}

  - name: trajectory_stability
    description: One row per kept trajectory, with how often it recurs. Empty without `resamples`.
    columns:
      - *stratum
      - *stratum_name
      - {name: trajectory_id, description: Joins to `trajectories`.}
      - {name: condition_1, description: The condition diagnosed first.}
      - {name: condition_2, description: The condition diagnosed second.}
      - {name: condition_3, description: The condition diagnosed third.}
      - {name: condition_4, description: The condition diagnosed fourth; null in a shorter trajectory.}
      - {name: condition_5, description: The condition diagnosed fifth; null in a shorter trajectory.}
      - {name: trajectory_name, description: "The conditions in words, in order."}
      - {name: has_inverse_step, description: One of the steps is a pair that is rarer than chance.}
      - *cluster
      - *resample_count
      - {name: kept_percent, description: Resamples that keep these conditions in this order.}
      - {name: kept_in_any_order_percent, description: Resamples that keep these conditions in this or another order.}

  - name: cluster_stability
    description: One row per cluster, with how well resamples recover it. Empty without `resamples`.
    columns:
      - *stratum
      - *stratum_name
      - *cluster
      - {name: cluster_name, description: Its leading body systems.}
      - {name: trajectory_count, description: Its trajectories in the real data.}
      - *resample_count
      - name: mean_jaccard
        description: >
          Its Jaccard index with the nearest cluster of each resample, on the trajectories that both keep,
          averaged over resamples. A resample that keeps none of its trajectories scores 0.
      - {name: is_stable, description: "`mean_jaccard` is at least 0.75; null in a stratum that is left whole."}
      - {name: recovered_percent, description: Resamples with a Jaccard index of at least 0.75.}
      - {name: dissolved_percent, description: Resamples with a Jaccard index of 0.5 or less.}
      - {name: trajectories_kept_percent, description: "Its trajectories that a resample keeps in any order, on average."}
      - {name: mean_silhouette, description: "How far it stands apart in the real data, from -1 to 1; null if alone."}

  - name: cluster_count_stability
    description: >
      One row per stratum and number of clusters that the real data or a resample arrives at.
      Empty without `resamples`.
    columns:
      - *stratum
      - *stratum_name
      - {name: cluster_count, description: "The number of clusters (k): 1 when left whole, 0 with no trajectory."}
      - {name: is_chosen, description: Whether the real data arrives at this number.}
      - *resample_count
      - {name: win_count, description: Resamples that arrive at it.}
      - {name: win_percent, description: Their share of all resamples.}
