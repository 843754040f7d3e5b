select
    eid as patient_key,
    event_dt as event_date,
    case when trim(read_2) != '' then 'read2' else 'ctv3' end as code_system,
    case when trim(read_2) != '' then read_2 else read_3 end as code,
    coalesce(problem, event_dt_problem) as problem
from {{ raw_table('gp_events') }}

union all

select
    eid as patient_key,
    issue_date as event_date,
    case when trim(read_2) != '' then 'read2' when trim(bnf_code) != '' then 'bnf' else 'dmd' end as code_system,
    case
        when trim(read_2) != '' then read_2
        when trim(bnf_code) != '' then replace(bnf_code, '.', '')
        else dmd_code
    end as code,
    coalesce(problem, issue_date_problem) as problem
from {{ raw_table('prescriptions') }}
