select
    alf_pe as patient_key,
    event_dt as event_date,
    code_system,
    event_cd as code,
    coalesce(problem, event_dt_problem) as problem
from {{ raw_table('gp_events') }}
