models:
  - name: network_edges
    description: One row per stratum and pair of conditions that are consecutive in a kept trajectory.
    data_tests:
      - unique:
          arguments:
            column_name: stratum || '|' || condition_a || '|' || condition_b
    columns:
      - &stratum {name: stratum, description: The group of patients analysed together.}
      - &stratum_name {name: stratum_name, description: That group in words.}
      - &condition_a {name: condition_a, description: The condition whose id sorts first.}
      - &condition_a_name {name: condition_a_name, description: The first condition in words.}
      - &condition_b {name: condition_b, description: The condition whose id sorts last.}
      - &condition_b_name {name: condition_b_name, description: The second condition in words.}
      - {name: association, description: "`positive`, or `inverse` for a pair that is rarer than chance."}
      - name: trajectory_count
        description: The edge's frequency, which is the kept trajectories with this step as `edge_frequency` counts them.
      - name: edge_length
        description: One over the square root of the frequency.

  - name: condition_similarities
    description: >
      One row per stratum and pair of different conditions in its network. A network of more than 500 conditions has
      rows only for its edges.
    columns:
      - *stratum
      - *stratum_name
      - *condition_a
      - *condition_a_name
      - *condition_b
      - *condition_b_name
      - name: distance
        description: The length of the shortest path between the two; null when there is none.
      - name: similarity
        description: "1/(1+distance), or 1/distance with `condition_similarity: inverse`; 0 without a path."

  - name: cluster_scores
    description: >
      One row per stratum and number of clusters tried: 2 to 10 and any fixed `cluster_count`, where that is
      below the number of trajectories.
    columns:
      - *stratum
      - *stratum_name
      - name: cluster_count
        description: How many clusters the trajectories were split into (k).
      - name: calinski_harabasz
        description: Spread between clusters over spread within them, on the similarity matrix's rows. Higher is better.
      - name: is_chosen
        description: Whether the results use this split. No row is chosen in a stratum that is left whole.
