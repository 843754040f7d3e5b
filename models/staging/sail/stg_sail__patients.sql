select
    alf_pe as patient_key,
    original_patient_id as patient_id,
    gndr_cd as sex,
    wob as birth_date,
    cast(null as int) as birth_year,
    cast(null as int) as birth_month,
    cast(null as int) as birth_day,
    dod as death_date,
    ethnic_group,
    deprivation_quintile,
    custom_stratum,
    covariate_values,
    coalesce(problem, wob_problem, dod_problem) as problem
from {{ raw_table('patients') }}
