select
    outcomes.patient_number,
    outcomes.condition_number as exposure_number,
    outcomes.onset_day as first_day,
    -- Diagnoses on one day have no order, even with no gap.
    outcomes.onset_day + (
        select cast(greatest(settings.min_gap_days, 1) as int)
        from {{ ref('mltc_trajectories', 'settings') }} as settings
    ) as exposed_day
from {{ ref('mltc_trajectories', 'int_outcomes_dated') }} as outcomes
where outcomes.condition_number > 0
