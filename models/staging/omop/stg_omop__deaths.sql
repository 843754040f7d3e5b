with

concepts as (select * from {{ ref('mltc_trajectories', 'stg_omop__concepts') }})

select
    deaths.person_id as patient_key,
    deaths.death_date,
    -- Causes are grouped by ICD-10 chapter, so an ICD-10 concept takes precedence.
    coalesce(
        case when sources.code_system like 'icd10%' then sources.concept_code end,
        case when standards.code_system like 'icd10%' then standards.concept_code end,
        deaths.cause_source_value,
        sources.concept_code,
        standards.concept_code
    ) as cause_code,
    coalesce(deaths.problem, deaths.death_date_problem) as problem
from {{ raw_table('deaths') }} as deaths
left join concepts as sources on deaths.cause_source_concept_id = sources.concept_id
left join concepts as standards on deaths.cause_concept_id = standards.concept_id
