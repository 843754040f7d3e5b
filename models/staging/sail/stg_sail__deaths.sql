select
    alf_pe as patient_key,
    death_dt as death_date,
    deathcause_diag_underlying_cd as cause_code,
    coalesce(problem, death_dt_problem) as problem
from {{ raw_table('deaths') }}
