select
    patient_id as patient_key,
    event_date,
    code_system,
    code,
    coalesce(problem, event_date_problem) as problem
from {{ raw_table('hospital_diagnoses') }}
