models:
  - name: data_quality
    description: One row per input table and outcome. A table's outcomes add up to the rows read from it.
    columns:
      - name: input_table
        description: The standard name of the table, whatever the layout calls it.
      - name: outcome
        description: >
          `used`, or the first reason that applied for setting the rows aside, such as `no_id`, `bad_linkage`,
          `unreadable_date`, `no_matching_code`, `unknown_person` or `after_death`. docs/inputs.md lists them.
      - name: is_used
        description: False when these rows were set aside.
      - name: row_count
        description: Rows with this outcome. A row with wide diagnosis columns counts once for each column.
      - name: read_count
        description: All the rows in the table's files, counted before staging saw them.

  - name: input_files
    description: One row per file, DuckDB table or host model, for each source table that it supplied.
    columns:
      - name: input_table
        description: The table in `data_quality` that accounts for these rows.
      - name: source_table
        description: The name that the study file's `tables` setting uses for it.
      - name: file
        description: Its path within `data`.
      - name: byte_count
        description: The file's size on disk; null for a model.
      - name: row_count
        description: Rows below the header, malformed ones included and blank ones not.
      - name: malformed_count
        description: Lines that did not split into the header's columns.
      - name: first_malformed_line
        description: Where to look for one; null if there are none.
