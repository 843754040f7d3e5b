select
    patient_id as patient_key,
    death_date,
    cause_code,
    coalesce(problem, death_date_problem) as problem
from {{ raw_table('deaths') }}
