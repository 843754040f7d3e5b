select
    alf_pe as patient_key,
    ethn_date as record_date,
    ethn_ec_ons_date_latest_desc as ethnic_group,
    coalesce(problem, ethn_date_problem) as problem
from {{ raw_table('ethnicities') }}
