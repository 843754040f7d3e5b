with

inpatient_concepts as (
    select distinct descendant_concept_id as concept_id
    from {{ raw_table('concept_ancestors') }}
    -- Inpatient visit; emergency room and inpatient visit.
    where ancestor_concept_id in (9201, 262)
)

select
    visits.person_id as patient_key,
    visits.visit_start_date as admission_date,
    visits.visit_end_date as discharge_date,
    coalesce(
        case when inpatient_concepts.concept_id is null or visits.problem != 'not_inpatient' then visits.problem end,
        visits.visit_start_date_problem,
        visits.visit_end_date_problem
    ) as problem
from {{ raw_table('hospital_stays') }} as visits
left join inpatient_concepts on visits.visit_concept_id = inpatient_concepts.concept_id
