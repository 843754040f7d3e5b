with

patients as (select * from {{ omit_database(ref('mltc_trajectories', 'int_patients_selected')) }}),

conditions as (select * from {{ omit_database(ref('mltc_trajectories', 'conditions')) }})

select
    patients.patient_id,
    conditions.condition,
    histories.diagnosis_date,
    histories.has_earlier_record,
    histories.is_incident
from {{ omit_database(ref('mltc_trajectories', 'int_condition_histories_dated')) }} as histories
inner join patients on histories.patient_number = patients.patient_number
inner join conditions on histories.condition_number = conditions.condition_number
where histories.diagnosis_date is not null and not patients.is_comparison
