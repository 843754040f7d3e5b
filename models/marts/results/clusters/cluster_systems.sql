select
    stratum,
    cluster,
    body_system,
    cast(sum(trajectory_count) as bigint) as slot_count,
    {{ compute_percent('slot_count', 'sum(slot_count) over (partition by stratum, cluster)') }} as percent
from {{ ref('mltc_trajectories', 'cluster_conditions') }}
group by stratum, cluster, body_system
