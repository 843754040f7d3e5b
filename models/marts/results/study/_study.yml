models:
  - name: stratum_summary
    description: One row per stratum, with its counts from pairs and transitions to clusters (Figure S3 and Table S7).
    columns:
      - {name: stratum, description: The id that other tables use., data_tests: [unique]}
      - {name: stratum_number, description: The order in which to show strata.}
      - {name: stratum_name, description: The stratum's display name.}
      - {name: n_patients, description: Patients in the stratum.}
      - {name: observed_pair_count, description: Pairs of conditions that any patient has.}
      - {name: tested_pair_count, description: Those with `min_pair_patients` patients.}
      - {name: significant_pair_count, description: Those significant after correction.}
      - {name: inverse_pair_count, description: Significant pairs that are rarer than chance.}
      - {name: directed_pair_count, description: Significant pairs with a preferred order.}
      - {name: trajectory_count, description: Trajectories kept.}
      - {name: cluster_count, description: Clusters that they form.}
      - {name: person_years, description: "Follow-up from entry to exit, both days included."}
      - name: tested_transition_count
        description: Transitions tested in the stratum. Null when transitions are only pooled over several strata.
      - {name: significant_transition_count, description: Those significant after correction.}

  - name: notes
    description: One row per input that the run lacked, or reason why a stratum has few results.
    config:
      post_hook: "{{ mltc_trajectories.log_notes() }}"
    columns:
      - {name: stratum, description: The stratum concerned; null for the whole study.}
      - {name: note, description: A sentence for the reader of the results.}

  - name: provenance
    description: One row per fact needed to repeat the run. `input_files` lists the files read.
    data_tests:
      - unique: {arguments: {column_name: "kind || '|' || name"}}
    columns:
      - {name: kind, description: "`setting`, `input`, `code_lists` or `package`."}
      - {name: name, description: "The setting, the fact about the inputs (such as `is_synthetic`) or the package."}
      - {name: value, description: "What it was in this run, as JSON."}
