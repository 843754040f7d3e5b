with

underlying_causes as (
    select
        eid,
        coalesce(ins_index, 0) as ins_index,
        min(cause_icd10) as cause_code
    from {{ raw_table('death_causes') }}
    where level = 1 and problem is null
    group by eid, coalesce(ins_index, 0)
)

select
    deaths.eid as patient_key,
    deaths.date_of_death as death_date,
    underlying_causes.cause_code,
    coalesce(deaths.problem, deaths.date_of_death_problem) as problem
from {{ raw_table('deaths') }} as deaths
left join underlying_causes
    on deaths.eid = underlying_causes.eid and coalesce(deaths.ins_index, 0) = underlying_causes.ins_index
