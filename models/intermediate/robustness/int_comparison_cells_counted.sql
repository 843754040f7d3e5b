with

diagnoses as (select * from {{ ref('mltc_trajectories', 'int_diagnoses_selected') }}),

conditions as (
    select condition, condition_number
    from {{ select_conditions_with_death() }}
    where is_analyzed and condition_number > 0
),

-- Age at entry, because the median age at diagnosis depends on the diagnoses being compared.
patients as (
    select
        patient_number,
        is_comparison,
        birth_date,
        coalesce(sex, 'unknown') as sex,
        date_sub('year', birth_date, entry_date) // 5 as age_band
    from {{ ref('mltc_trajectories', 'int_patients_selected') }}
    where (select settings.comparison_group from {{ ref('mltc_trajectories', 'settings') }} as settings)
),

cells as (
    select
        is_comparison,
        sex,
        age_band,
        count(*) as n_total
    from patients
    group by all
),

diagnosed as (
    select
        patients.is_comparison,
        patients.sex,
        patients.age_band,
        diagnoses.condition_number,
        count(*) as n_patients,
        sum(greatest(diagnoses.diagnosis_date - patients.birth_date, 0)) as age_days
    from diagnoses
    inner join patients on diagnoses.patient_number = patients.patient_number
    group by all
)

select
    conditions.condition,
    cells.*,
    coalesce(diagnosed.n_patients, 0) as n_patients,
    coalesce(diagnosed.age_days, 0) as age_days
from cells
cross join conditions
left join diagnosed using (is_comparison, sex, age_band, condition_number)
