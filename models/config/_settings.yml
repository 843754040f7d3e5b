models:
  - name: settings
    description: >
      One row, with a typed column for each setting. Models join to it and never call `var()`, so users' text
      is never rendered as Jinja and a changed setting changes no SQL.
    config:
      # A transaction opened by the hook would not see the table that a Python model then creates.
      pre_hook: {sql: "{{ mltc_trajectories.set_invocation_variable() }}", transaction: false}
      post_hook: "{{ mltc_trajectories.raise_validation_errors('invalid_setting') }}"
