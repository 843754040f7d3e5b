select
    patid as patient_key,
    -- Where only part of the date of death is known, ONS leaves it blank and gives the date of registration.
    coalesce(dod, dor) as death_date,
    cause as cause_code,
    coalesce(problem, dod_problem, case when dod is null then dor_problem end) as problem
from {{ raw_table('deaths') }}
