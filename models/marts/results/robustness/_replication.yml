models:
  - name: replication
    description: >
      One row per trajectory that `replicate` names and stratum that it is looked for in, judged by this
      study's own tests and thresholds. Empty when `replicate` is null.
    data_tests:
      - unique:
          arguments:
            column_name: concat_ws('|', stratum, condition_1, condition_2, condition_3, condition_4, condition_5)
    columns:
      - {name: source, description: "`paper`, or the name of the file that gave the trajectory."}
      - {name: stratum, description: The stratum that the source names; each of ours if it names none.}
      - {name: stratum_name, description: "That group in words, or as given if this study has no such stratum."}
      - {name: condition_1, description: The condition diagnosed first.}
      - {name: condition_2, description: The condition diagnosed second.}
      - {name: condition_3, description: The condition diagnosed third.}
      - {name: condition_4, description: The condition diagnosed fourth; null in a shorter trajectory.}
      - {name: condition_5, description: The condition diagnosed fifth; null in a shorter trajectory.}
      - {name: trajectory_name, description: "The conditions in words, in order."}
      - {name: n_patients_in_source, description: Patients who followed it there; null if the source gives no number.}
      - {name: n_patients, description: Patients who follow it here; null when we lack its stratum or a condition.}
      - {name: step_count, description: Pairs of consecutive conditions in it.}
      - {name: significant_step_count, description: "Those that are significant here in either direction, by the test of `trajectory_steps`."}
      - {name: replicated_step_count, description: Those that are significant in this direction.}
      - {name: has_inverse_step, description: One of its significant steps is rarer than chance here.}
      - name: is_replicated
        description: >
          Every step replicates and at least `min_trajectory_patients` patients follow it; null when we lack
          its stratum or a condition.
      - name: outcome
        description: >
          The first that applies of `no_such_stratum`, `no_such_condition`, `step_not_significant`,
          `step_reversed`, `too_few_patients` and `replicated`.
      - {name: reason, description: "The outcome as a sentence, naming the condition or step at fault."}
      - name: trajectory_id
        description: >
          Its row in `trajectories`, if this study keeps it too. A replicated one is not kept when its length is
          not `trajectory_length` or, with pairs as steps, when another order of its conditions is more frequent.
