with

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

scores as (
    select
        stratum_number,
        cluster_count as chosen_count,
        unnest(scores, recursive := true)
    from {{ ref('mltc_trajectories', 'int_strata_clustered') }}
)

select
    strata.stratum,
    strata.stratum_name,
    scores.cluster_count,
    scores.calinski_harabasz,
    scores.cluster_count = scores.chosen_count as is_chosen
from scores
inner join strata on scores.stratum_number = strata.stratum_number
order by strata.stratum_number, scores.cluster_count
