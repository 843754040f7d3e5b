models:
  - name: release_checks
    config: {alias: checks}
    description: >-
      One row per table of the `release` schema, all of which this model writes. Their columns have their disclosure rules
      in `mltc.export.release.tables`. This table itself is not exported.
    columns:
      - name: table_name
        description: The released table, named as in `results`.
        data_tests: [unique]
      - {name: row_count, description: Its rows.}
      - {name: withheld_count, description: Its values that are null because a rule withheld them.}
      - name: results_digest
        description: A hash of the settings and counts that were read. The export refuses results that differ from it.
