with

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

conditions as (select * from {{ select_conditions_with_death() }}),

similarities as (
    select
        stratum_number,
        unnest(similarities, recursive := true)
    from {{ ref('mltc_trajectories', 'int_strata_clustered') }}
)

select
    strata.stratum,
    strata.stratum_name,
    similarities.condition_a,
    side_a.name as condition_a_name,
    similarities.condition_b,
    side_b.name as condition_b_name,
    similarities.distance,
    similarities.similarity
from similarities
inner join strata on similarities.stratum_number = strata.stratum_number
inner join conditions as side_a on similarities.condition_a = side_a.condition
inner join conditions as side_b on similarities.condition_b = side_b.condition
order by strata.stratum_number, similarities.condition_a, similarities.condition_b
