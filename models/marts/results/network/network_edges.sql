with

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

named_pairs as (select * from {{ ref('mltc_trajectories', 'condition_similarities') }}),

associations as (
    select distinct
        stratum,
        least(from_condition, to_condition) as condition_a,
        greatest(from_condition, to_condition) as condition_b,
        association
    from {{ ref('mltc_trajectories', 'cluster_steps') }}
),

edges as (
    select
        stratum_number,
        unnest(edges, recursive := true)
    from {{ ref('mltc_trajectories', 'int_strata_clustered') }}
)

select
    named_pairs.* exclude (distance, similarity),
    associations.association,
    edges.trajectory_count,
    edges.edge_length
from edges
inner join strata using (stratum_number)
inner join named_pairs using (stratum, condition_a, condition_b)
inner join associations using (stratum, condition_a, condition_b)
order by strata.stratum_number, edges.condition_a, edges.condition_b
