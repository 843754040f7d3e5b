# The contract between every layout and the rest of the project. The models are ephemeral, so that records are never
# copied, and dbt enforces no contract on those. Each therefore selects `cast_to_contract()`, which reads this file.
models:
  - name: input_layer__patients
    description: One row per row of the patients table.
    columns:
      - &patient_key
        name: patient_key
        description: The id in the form that joins. A bigint if every table stores integer ids, and otherwise a string.
      - {name: patient_id, description: The id as the patients table spells it. It has the type of `patient_key`.}
      - {name: sex, data_type: string, description: "`male`, `female` or null."}
      - {name: birth_date, data_type: date, description: The middle of the month or year if only that is known.}
      - {name: death_date, data_type: date, description: Used for patients with no usable row in the deaths table.}
      - &ethnic_group {name: ethnic_group, data_type: string, description: In the source's own categories.}
      - &quintile {name: deprivation_quintile, data_type: int, description: From 1 to 5.}
      - {name: custom_stratum, data_type: string, description: The joined values of the custom columns in `stratify_by`.}
      - {name: covariate_values, data_type: string, description: The joined values of the custom columns in `adjust_for`.}
      - &problem
        name: problem
        data_type: string
        description: The first reason to reject the row, or null. `no_date` is checked after every fault of the source.
      - {name: dropped_value, data_type: string, description: Why a value of a row that is kept is not used.}

  - name: input_layer__gp_events
    description: One row per primary care event, or per OMOP clinical event.
    columns: &event_columns
      - *patient_key
      - {name: event_date, data_type: date, description: Null if the source has a blank or a placeholder.}
      - &code_system {name: code_system, data_type: string, description: Spelled as code lists spell it.}
      - &code {name: code, data_type: string, description: As the source wrote it.}
      - *problem

  - name: input_layer__hospital_diagnoses
    description: One row per inpatient or outpatient diagnosis.
    columns: *event_columns

  - name: input_layer__condition_events
    description: One row per record that already names its condition, which is held in `code`.
    columns: *event_columns

  - name: input_layer__code_mappings
    description: >-
      One row per recorded code and code that the extract's own dictionary or vocabulary maps it to. A record is
      matched against the code lists under its own code and under each mapped code.
    columns:
      - *code_system
      - *code
      - {name: mapped_code_system, data_type: string, description: The system of `mapped_code`.}
      - {name: mapped_code, data_type: string, description: An equivalent code.}

  - name: input_layer__registrations
    description: One row per period of registration or observation.
    columns:
      - *patient_key
      - &start_date {name: start_date, data_type: date, description: The first day of the period.}
      - &end_date {name: end_date, data_type: date, description: The last day; null if the period is open.}
      - *problem

  - name: input_layer__hospital_stays
    description: One row per hospital spell, before transfers are merged.
    columns:
      - *patient_key
      - {name: admission_date, data_type: date, description: The first day in hospital.}
      - {name: discharge_date, data_type: date, description: Null if the spell is open or its end is unknown.}
      - *problem

  - name: input_layer__deaths
    description: One row per death record. A row whose date is a placeholder has the problem `placeholder_date`.
    columns:
      - *patient_key
      - {name: death_date, data_type: date, description: Not yet checked against the birth date.}
      - {name: cause_code, data_type: string, description: The underlying cause.}
      - *problem

  - name: input_layer__residences
    description: One row per period at an address, with the area's deprivation.
    columns: [*patient_key, *start_date, *end_date, *quintile, *problem]

  - name: input_layer__ethnicities
    description: One row per record of a patient's ethnic group.
    columns:
      - *patient_key
      - {name: record_date, data_type: date, description: The latest record is used; undated ones come last.}
      - *ethnic_group
      - *problem
