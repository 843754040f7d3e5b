with

trajectories as (select * from {{ ref('mltc_trajectories', 'int_trajectories_selected') }}),

strata as (select * from {{ ref('mltc_trajectories', 'int_strata_numbered') }}),

assignments as (select unnest(trajectories, recursive := true) from {{ ref('mltc_trajectories', 'int_strata_clustered') }})

select
    trajectories.*,
    strata.stratum,
    trajectories.condition_numbers[-1] = 0 as ends_in_death,
    assignments.cluster,
    assignments.silhouette
from trajectories
inner join strata using (stratum_number)
inner join assignments using (trajectory_id)
