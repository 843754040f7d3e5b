models:
  - name: int_codes_counted
    description: >
      One row per source, code as written and staging problem. Matching these few rows, and then joining records on
      equality, costs a fraction of normalizing every record.
    config: {tags: records}

  - name: int_codes_normalized
    description: >
      One row per recorded code and normalized code that it stands for: itself, each code of a cell that has several,
      and each code that the extract maps it to. `record_count` counts the recorded code's usable records.
    config: {tags: records}

  - name: int_codes_resolved
    description: >
      One row per recorded code, normalized code and matched condition. `code_system` is that of the normalized code.
    config: {tags: records}
    data_tests:
      - unique:
          arguments:
            column_name: code_number || '|' || clean_code_number || '|' || condition

  - name: conditions
    description: >
      One row per condition or flag in this study, numbered in the order of the ids. A condition set contributes only
      the conditions that are in the records. Flags describe or select patients and are in no trajectory.
    config: {tags: records, schema: setup}

  - name: int_codes_matched
    description: >
      One row per recorded code that matches any condition or flag. `is_reported` is false if it matches only conditions
      that `only_conditions` omits.
    config: {tags: records}

  - name: int_code_violations
    description: One row per reason why the code lists cannot describe these records. Any row stops the run.
    config:
      post_hook: "{{ mltc_trajectories.raise_validation_errors('invalid_codelist') }}"
