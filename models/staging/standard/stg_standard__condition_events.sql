select
    patient_id as patient_key,
    event_date,
    condition as code,
    coalesce(problem, event_date_problem) as problem
from {{ raw_table('condition_events') }}
