select * from {{ select_patient_steps(ref('mltc_trajectories', 'int_steps_allowed')) }}
