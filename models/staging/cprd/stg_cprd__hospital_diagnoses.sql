select
    patid as patient_key,
    epistart as event_date,
    code_system,
    nullif(icd, '-.') as code,
    coalesce(problem, epistart_problem) as problem
from {{ raw_table('hospital_diagnoses') }}
