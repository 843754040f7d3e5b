with trajectories as not materialized (select * from {{ ref('mltc_trajectories', 'int_trajectories_clustered') }})

select
    observed.stratum,
    observed.trajectory_id,
    observed.cluster,
    resampled.resample,
    resampled.cluster as resampled_cluster,
    observed.path = resampled.path as is_same_order
from trajectories as observed
inner join trajectories as resampled
    on
        observed.stratum_number = resampled.stratum_number
        and list_sort(observed.condition_numbers) = list_sort(resampled.condition_numbers)
where observed.resample = 0 and resampled.resample > 0
