with

patients as (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }}),

memberships as (
    select
        patient_number,
        cluster,
        count(*) as trajectory_count,
        min(completion_date) as completion_date,
        bool_and(ends_in_death) as is_completed_by_death
    from {{ select_trajectory_followers() }}
    group by patient_number, cluster
)

select
    patients.patient_id,
    patients.stratum,
    memberships.* exclude (patient_number)
from memberships
inner join patients on memberships.patient_number = patients.patient_number
