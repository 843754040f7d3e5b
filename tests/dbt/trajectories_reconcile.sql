-- Paths are enumerated three times: to select trajectories, to describe them and to assign patients to clusters.
with selected as (select * from {{ ref('mltc_trajectories', 'int_trajectories_selected') }} where resample = 0)

select 'trajectories' as mismatch
from selected
full join {{ ref('mltc_trajectories', 'trajectories') }} as published using (trajectory_id)
where selected.n_patients is distinct from published.n_patients

union all

select 'clusters' as mismatch
where
    (select sum(trajectory_count) from {{ ref('mltc_trajectories', 'cluster_members') }})
    is distinct from (select sum(n_patients_summed) from {{ ref('mltc_trajectories', 'clusters') }})
