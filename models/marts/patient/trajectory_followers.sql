select
    patients.patient_id,
    followers.trajectory_id,
    followers.step_1_days,
    followers.step_2_days,
    followers.step_3_days,
    followers.step_4_days,
    followers.completion_date
from {{ select_trajectory_followers() }} as followers
inner join {{ omit_database(ref('mltc_trajectories', 'int_patients_selected')) }} as patients
    on followers.patient_number = patients.patient_number
