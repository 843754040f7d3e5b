with

concepts as (select * from {{ ref('mltc_trajectories', 'stg_omop__concepts') }})

select
    patients.person_id as patient_key,
    patients.original_patient_id as patient_id,
    patients.gender_concept_id as sex,
    patients.birth_datetime as birth_date,
    patients.year_of_birth as birth_year,
    patients.month_of_birth as birth_month,
    patients.day_of_birth as birth_day,
    patients.death_date,
    case patients.race_concept_id
        when 8515 then 'Asian'
        when 8516 then 'Black'
        when 8527 then 'White'
        else coalesce(concepts.concept_name, patients.race_source_value)
    end as ethnic_group,
    patients.deprivation_quintile,
    patients.custom_stratum,
    patients.covariate_values,
    coalesce(patients.problem, patients.birth_datetime_problem, patients.death_date_problem) as problem
from {{ raw_table('patients') }} as patients
left join concepts on patients.race_concept_id = concepts.concept_id
