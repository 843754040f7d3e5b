models:
  - name: condition_definitions
    description: >
      One row per condition or flag that the built-in lists, the condition set and the study's lists define, with its
      rules. This is the only model that reads the list files.
    config:
      post_hook: "{{ mltc_trajectories.raise_validation_errors('invalid_codelist') }}"

  - name: code_rules
    description: >
      One row per condition, code system, code and kind, built in or from the file in `origin`. Within a condition and
      code system the most specific rule decides: an exact code before a stem, and a longer stem before a shorter one.
