select
    bool_or(is_synthetic) as is_synthetic,
    count(filtered_by) > 0 as is_filtered,
    coalesce(bool_or(filtered_by != 'codes'), false) as is_cohort_only,
    bool_or(input_table = 'gp_events') as has_gp_events,
    bool_or(input_table = 'hospital_diagnoses') as has_hospital_diagnoses,
    bool_or(input_table = 'condition_events') as has_condition_events,
    bool_or(input_table = 'registrations') as has_registrations,
    bool_or(input_table = 'hospital_stays') as has_stays,
    bool_or(list_contains(found_columns, 'discharge_date')) as has_discharge_dates,
    bool_or(list_contains(found_columns, 'death_date')) as has_deaths,
    bool_or(list_contains(found_columns, 'cause_code')) as has_causes,
    bool_or(list_contains(found_columns, 'ethnic_group')) as has_ethnic_group,
    bool_or(list_contains(found_columns, 'deprivation_quintile')) as has_deprivation
from {{ ref('mltc_trajectories', 'input_tables') }}
-- An empty table means that there is no data, not that no patient died or was admitted.
where record_count > 0
