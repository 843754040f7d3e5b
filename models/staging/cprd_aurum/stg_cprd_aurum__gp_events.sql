select
    patid as patient_key,
    obsdate as event_date,
    'medcodeid' as code_system,
    medcodeid as code,
    coalesce(problem, obsdate_problem) as problem
from {{ raw_table('observations') }}

union all

select
    patid as patient_key,
    issuedate as event_date,
    'prodcodeid' as code_system,
    prodcodeid as code,
    coalesce(problem, issuedate_problem) as problem
from {{ raw_table('drug_issues') }}
