select
    condition,
    name as condition_name,
    short_name,
    body_system,
    is_mental,
    recurrence_min_days,
    recurrence_max_days,
    sex,
    has_codes,
    has_list,
    has_records,
    uses_builtin_codes
from {{ ref('mltc_trajectories', 'conditions') }}
where is_studied
order by condition
