select unnest(rules, recursive := true)
from {{ ref('mltc_trajectories', 'condition_definitions') }}
