name: mltc_trajectories
version: 0.2.0
profile: mltc
require-dbt-version: ">=1.12.0,<1.13.0"

test-paths: [tests/dbt]

flags:
  send_anonymous_usage_stats: false

seeds:
  mltc_trajectories:
    +schema: seeds

models:
  mltc_trajectories:
    +materialized: table
    config:
      +schema: setup
    staging:
      +materialized: ephemeral
    input_layer:
      # A view would outlive the files that it reads.
      +materialized: ephemeral
    intermediate:
      +schema: intermediate
    marts:
      +persist_docs: {relation: true, columns: true}
      patient:
        +schema: patient
      results:
        +schema: results
    release:
      +schema: release
      +persist_docs: {relation: true, columns: true}
