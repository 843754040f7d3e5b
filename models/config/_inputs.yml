models:
  - name: input_tables
    description: >
      One row per raw table of the study's layout: whether it was found, in which files, with which columns and how
      many records. Building it creates the raw tables that staging selects from.
    config:
      pre_hook: {sql: "{{ mltc_trajectories.set_model_relations_variable() }}", transaction: false}
      post_hook: "{{ mltc_trajectories.raise_validation_errors('invalid_input') }}"

  - name: available_inputs
    description: One row, saying which of the optional inputs this study has.
