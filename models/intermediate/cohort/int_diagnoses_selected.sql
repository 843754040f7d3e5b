with

settings as (select * from {{ omit_database(ref('mltc_trajectories', 'settings')) }}),

-- Selection on a condition distorts its association with every other.
tested_conditions as (
    select condition_number
    from {{ omit_database(ref('mltc_trajectories', 'conditions')) }}
    where not defines_cohort or (select method = 'paper' from settings)
)

select
    histories.patient_number,
    histories.condition_number,
    histories.diagnosis_date,
    histories.is_incident,
    histories.has_earlier_record
from {{ omit_database(ref('mltc_trajectories', 'int_condition_histories_dated')) }} as histories
inner join tested_conditions on histories.condition_number = tested_conditions.condition_number
where histories.diagnosis_date is not null
