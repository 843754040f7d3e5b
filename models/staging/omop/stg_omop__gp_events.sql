{# "History of event" and "History of clinical finding in subject", whose value is the condition. #}
{% set history_concepts = '(1340204, 4214956)' %}
{# "No" in SNOMED CT and in LOINC, "Negative" and "Absent". #}
{% set negative_concepts = '(4188540, 45878245, 9189, 4132135)' %}

with

concepts as (select * from {{ ref('mltc_trajectories', 'stg_omop__concepts') }}),

events as (
    select
        person_id,
        condition_start_date as event_date,
        'condition' as event_domain,
        condition_concept_id as standard_concept_id,
        condition_source_concept_id as source_concept_id,
        condition_source_value as source_value,
        code_system as declared_system,
        coalesce(problem, condition_start_date_problem) as problem
    from {{ raw_table('condition_occurrences') }}

    union all

    select
        person_id,
        observation_date as event_date,
        'observation' as event_domain,
        case
            when observation_concept_id in {{ history_concepts }} and value_as_concept_id > 0 then value_as_concept_id
            else observation_concept_id
        end as standard_concept_id,
        case
            when observation_source_concept_id not in {{ history_concepts }} then observation_source_concept_id
        end as source_concept_id,
        observation_source_value as source_value,
        code_system as declared_system,
        coalesce(
            problem,
            observation_date_problem,
            case when value_as_concept_id in {{ negative_concepts }} then 'negative_observation' end
        ) as problem
    from {{ raw_table('observations') }}

    union all

    select
        person_id,
        drug_exposure_start_date as event_date,
        'drug' as event_domain,
        drug_concept_id as standard_concept_id,
        drug_source_concept_id as source_concept_id,
        drug_source_value as source_value,
        code_system as declared_system,
        coalesce(problem, drug_exposure_start_date_problem) as problem
    from {{ raw_table('drug_exposures') }}
),

resolved as (
    select
        events.*,
        sources.code_system as source_system,
        coalesce(sources.concept_code, events.source_value) as source_code,
        standards.code_system as standard_system,
        standards.concept_code as standard_code,
        -- The record keeps its most specific code; `stg_omop__code_mappings` adds the standard concept to it.
        -- Outside conditions, a source concept can be a survey question whose answers map to different concepts.
        case
            when
                sources.code_system in ('read2', 'snomed', 'icd10', 'icd10cm', 'icd9')
                or (
                    sources.code_system is not null
                    and (events.event_domain = 'condition' or standards.concept_code is null)
                )
                then 'source_concept'
            when events.declared_system is not null and events.source_value is not null then 'source_value'
            when standards.concept_code is not null then 'standard_concept'
            else 'source_value'
        end as code_origin
    from events
    left join concepts as sources on events.source_concept_id = sources.concept_id
    left join concepts as standards on events.standard_concept_id = standards.concept_id
)

select
    person_id as patient_key,
    event_date,
    case code_origin
        when 'source_concept' then source_system
        when 'standard_concept' then standard_system
        else coalesce(declared_system, case when event_domain = 'drug' then 'rxnorm' else 'snomed' end)
    end as code_system,
    case code_origin
        when 'source_concept' then source_code
        when 'standard_concept' then standard_code
        else source_value
    end as code,
    -- An undeclared source value may be shared by records with different concepts, so it maps to none.
    case
        when code_origin != 'source_value' or declared_system is not null then standard_concept_id
    end as standard_concept_id,
    coalesce(
        problem,
        case
            when standard_concept_id > 0 and coalesce(source_code, standard_code) is null then 'no_concept'
        end
    ) as problem
from resolved
