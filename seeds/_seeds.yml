seeds:
  - name: builtin_conditions
    description: >
      One row per built-in condition or flag. The conditions are those of Table S1 in Kousovista et al.; the
      recurrence windows are this project's assumption.
    # `condition_definitions` reads the two list files directly; loading them as tables would slow every build.
    config: {enabled: false}
    columns:
      - {name: condition, description: The id used in settings and tables.}
      - {name: name, description: What the report calls it.}
      - {name: short_name, description: What figures call it.}
      - {name: body_system, description: The group that describes a cluster. Null for a flag.}
      - {name: is_flag, description: "It selects or describes patients, and is in no trajectory."}
      - {name: is_mental, description: It is the mental side of physical-mental multimorbidity.}
      - {name: recurrence_min_days, description: The fewest days to a confirming record. Null if none is needed.}
      - {name: recurrence_max_days, description: The most days to a confirming record.}
      - {name: sex, description: The only sex that can have it. Null if both can.}

  - name: builtin_code_rules
    description: One row per built-in rule. The rules are model-labelled and have had no clinical review.
    config: {enabled: false}
    columns:
      - {name: condition, description: The condition or flag that the rule is about.}
      - {name: code_system, description: "`read2`, `icd10`, `icd10cm`, `icd9`, `snomed`, `atc` or `bnf`."}
      - {name: code, description: "A Read code without its trailing dots, or an ICD code without its dot."}
      - {name: kind, description: "`stem` covers the code and all below it; `exact` that code only."}
      - {name: is_excluded, description: The rule carves its codes out of a shorter stem.}
      - {name: is_chronic, description: "The code itself says chronic, so it needs no second record."}
      - {name: label, description: "What the rule covers, in a few words."}

  - name: icd10_chapters
    description: One row per chapter of WHO's ICD-10, which groups causes of death and `icd10_categories`.
    config:
      column_types:
        chapter: varchar
        first_code: varchar
        last_code: varchar
        name: varchar
    columns:
      - {name: chapter, description: Its Roman numeral.}
      - {name: first_code, description: Its first three-character code.}
      - {name: last_code, description: Its last three-character code.}
      - {name: name, description: A short title.}
