select
    patient_id as patient_key,
    original_patient_id as patient_id,
    sex,
    birth_date,
    coalesce(birth_year, case when reference_age < 0 then -1 else reference_year - reference_age end) as birth_year,
    birth_month,
    birth_day,
    death_date,
    ethnic_group,
    deprivation_quintile,
    custom_stratum,
    covariate_values,
    coalesce(problem, birth_date_problem, death_date_problem) as problem
from {{ raw_table('patients') }}
