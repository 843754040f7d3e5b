models:
  - name: age_groups
    description: One row per age group made by `age_breaks`.
