select
    patient_id as patient_key,
    admission_date,
    discharge_date,
    coalesce(problem, admission_date_problem, discharge_date_problem) as problem
from {{ raw_table('hospital_stays') }}
