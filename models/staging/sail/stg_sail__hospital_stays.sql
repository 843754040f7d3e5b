select
    alf_pe as patient_key,
    admis_dt as admission_date,
    disch_dt as discharge_date,
    coalesce(problem, admis_dt_problem, disch_dt_problem) as problem
from {{ raw_table('hospital_stays') }}
