select
    alf_pe as patient_key,
    start_date,
    end_date,
    wimd_2019_quintile as deprivation_quintile,
    coalesce(problem, start_date_problem, end_date_problem) as problem
from {{ raw_table('residences') }}
