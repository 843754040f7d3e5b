select
    patient_number,
    condition_number,
    onset_date
from {{ omit_database(ref('mltc_trajectories', 'int_condition_histories_dated')) }}
where onset_date is not null
