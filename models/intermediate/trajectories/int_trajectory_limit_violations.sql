{% set max_trajectory_count = 200000 %}

select
    format('The study keeps {:,} trajectories; the limit is {:,}. ', count(*), {{ max_trajectory_count }})
    || 'Raise `min_trajectory_patients` or lower `trajectory_length`.' as problem
from {{ ref('mltc_trajectories', 'int_trajectories_selected') }}
where resample = 0
having count(*) > {{ max_trajectory_count }}
