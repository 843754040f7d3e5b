with

episodes as (
    select
        eid,
        ins_index,
        coalesce(min(epistart), min(admidate)) as start_date,
        coalesce(
            min(problem), min(epistart_problem), case when min(epistart) is null then min(admidate_problem) end
        ) as problem
    from {{ raw_table('hospital_stays') }}
    group by eid, ins_index
)

select
    diagnoses.eid as patient_key,
    episodes.start_date as event_date,
    case when trim(diagnoses.diag_icd10) != '' then 'icd10' else 'icd9' end as code_system,
    case when trim(diagnoses.diag_icd10) != '' then diagnoses.diag_icd10 else diagnoses.diag_icd9 end as code,
    coalesce(
        diagnoses.problem, episodes.problem, case when episodes.eid is null then 'no_hesin_row' end
    ) as problem
from {{ raw_table('hospital_diagnoses') }} as diagnoses
left join episodes on diagnoses.eid = episodes.eid and diagnoses.ins_index = episodes.ins_index
