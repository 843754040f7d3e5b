models:
  - name: int_patients_deduplicated
    description: One row per patient whose rows in the patients table can be read and agree with each other.
    config:
      tags: [records]
    columns:
      - name: patient_key
        data_tests: [unique]

  - name: int_row_outcomes_counted
    description: >
      One row per input table and outcome, as far as it is known before the cohort is selected. Events whose code
      is in no list are left out. `results.data_quality` completes the outcomes of events and hospital stays.
    config:
      tags: [records]

  - name: int_input_violations
    description: >
      One row per reason not to trust the inputs. Any row stops the build, so a finished warehouse has none.
    config:
      post_hook: "{{ mltc_trajectories.raise_validation_errors('invalid_input') }}"
