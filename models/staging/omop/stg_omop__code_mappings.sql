-- One row per recorded code and standard concept, or ancestor of that concept.
with

concepts as (select * from {{ ref('mltc_trajectories', 'stg_omop__concepts') }}),

recorded as (
    select distinct
        code_system,
        code,
        standard_concept_id
    from {{ ref('mltc_trajectories', 'stg_omop__gp_events') }}
    where standard_concept_id > 0
),

-- concept_ancestor may be absent, or may lack the rows in which a concept is its own ancestor.
expanded as (
    select
        code_system,
        code,
        standard_concept_id as concept_id
    from recorded

    union all

    select
        recorded.code_system,
        recorded.code,
        ancestors.ancestor_concept_id as concept_id
    from recorded
    inner join {{ raw_table('concept_ancestors') }} as ancestors
        on recorded.standard_concept_id = ancestors.descendant_concept_id
)

select
    expanded.code_system,
    expanded.code,
    concepts.code_system as mapped_code_system,
    concepts.concept_code as mapped_code
from expanded
inner join concepts on expanded.concept_id = concepts.concept_id
