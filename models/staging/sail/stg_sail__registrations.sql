select
    alf_pe as patient_key,
    start_date,
    end_date,
    coalesce(problem, start_date_problem, end_date_problem) as problem
from {{ raw_table('registrations') }}
