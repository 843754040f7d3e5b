select
    patid as patient_key,
    admidate as admission_date,
    discharged as discharge_date,
    coalesce(problem, admidate_problem, discharged_problem) as problem
from {{ raw_table('hospital_stays') }}
