models:
  - name: study_conditions
    description: >
      One row per studied condition (by default, those of Table S1). With `condition_set`, only those in the records.
    columns:
      - {name: condition, description: The id that other tables use.}
      - {name: condition_name, description: The condition in words.}
      - {name: short_name, description: A name that fits on a figure.}
      - {name: body_system, description: "The system, chapter or published group that the condition is filed under."}
      - {name: is_mental, description: Counts as mental in physical-mental multimorbidity.}
      - {name: recurrence_min_days, description: The soonest a second record confirms it; null if none is needed.}
      - {name: recurrence_max_days, description: The latest a second record confirms it; null if none is needed.}
      - {name: sex, description: The only sex that can have it; null if both can.}
      - name: has_codes
        description: >
          A list covers it in a code system of the records, or `condition_events` names it. If false, a prevalence of
          zero means that it could not be detected.
      - {name: has_list, description: A list covers it in a code system of the records.}
      - {name: has_records, description: "At least one record matches it, in the cohort or not."}
      - {name: uses_builtin_codes, description: "A built-in, model-labelled list covers it in a recorded system."}

  - name: code_match_rates
    description: >
      One row per source table and code system: how much of it the lists matched. It covers every record that
      staging did not set aside, in the cohort or not.
    columns:
      - name: source
        description: The input table that holds the records.
      - name: code_system
        description: The system that the records are coded in; `condition` where they name their condition.
      - name: has_list
        description: False when no rule is in this system, so that nothing in it could match.
      - name: record_count
        description: Records that were tried against the lists.
      - name: matched_record_count
        description: Those whose code names at least one condition or flag.
      - name: matched_share
        description: Matched records as a fraction of those tried, from 0 to 1; null for a filtered extract.
      - name: is_filtered
        description: True when `mltc extract-sql` chose the records, so that most unmatched ones are not here.
      - name: malformed_record_count
        description: >
          Records whose code is a placeholder or has not the shape of its system, such as a local code. Many
          of these suggest that the system is mislabelled.
      - name: code_count
        description: Different well-formed codes, once their spellings are pooled.
      - name: matched_code_count
        description: Those that name at least one condition or flag.

  - name: matched_codes
    description: >
      One row per condition or flag and code behind it, among the cohort's records that count. A code that
      names two conditions has a row for each.
    data_tests:
      - unique:
          arguments:
            column_name: condition || '|' || code_system || '|' || code
    columns:
      - name: condition
        description: The id of the condition or flag that the code names.
      - name: condition_name
        description: What the report calls it.
      - name: code_system
        description: >
          The system of the code that matched, which for a mapped record (such as a CPRD medcode) is the mapped one;
          `condition` where records name their condition.
      - name: code
        description: >
          In its standard spelling: five characters for Read v2 (seven for a synonym with its own rule), no
          dot or filler for ICD-10, and no case, spaces or punctuation for a condition's name.
      - name: record_count
        description: The cohort's records that carry the code, however they spell it.
      - name: n_patients
        description: Patients with at least one of those records. One patient can count under several codes.
      - name: rule_code
        description: The stem or exact code of the rule that decided the match.
      - name: rule_label
        description: That rule's description. For a stem it describes the stem, and not this code alone.
      - name: rule_origin
        description: "`built-in`, or the list file that holds the rule. Null where records name the condition."
      - name: is_chronic
        description: One such record is enough, even for a condition that must otherwise recur.

  - name: unmatched_codes
    description: >
      One row for each of the 200 commonest diagnosis codes that name nothing, per source and code system, in
      the cohort or not. Diagnoses are Read v2 chapters A to S, ICD-10 A to U, and any code of another system.
    columns:
      - name: source
        description: The input table that holds the records.
      - name: code_system
        description: The system that the records are coded in; `condition` where they name their condition.
      - name: frequency_rank
        description: 1 for the commonest in its source and system; ties go by code.
      - name: code
        description: In its standard spelling. `mltc codes explain` says why it matches nothing.
      - name: record_count
        description: Records that carry the code, however they spell it.
