with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

patients as not materialized (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }}),

cause_chapters as (
    select
        causes.cause_code,
        chapters.chapter
    from (select distinct cause_code from patients) as causes
    inner join {{ ref('mltc_trajectories', 'icd10_chapters') }} as chapters
        on
            regexp_extract(upper(causes.cause_code), '^\W*([A-Z]\d\d)', 1)
            between chapters.first_code and chapters.last_code
)

select
    patients.patient_id,
    patients.stratum,
    patients.sex,
    {{ convert_to_years('patients.age_days') }} as age,
    patients.age_group,
    patients.ethnic_group,
    patients.deprivation_quintile,
    patients.entry_date,
    patients.exit_date,
    patients.first_diagnosis_date,
    -- A death before entry cannot be observed, however early a diagnosis is dated.
    patients.exit_date - greatest(patients.first_diagnosis_date, patients.entry_date) as person_days,
    patients.condition_count,
    patients.condition_count >= 2 as has_multimorbidity,
    patients.mental_condition_count between 1 and patients.condition_count - 1 as has_physical_mental_multimorbidity,
    patients.has_autism,
    patients.has_psychotropic_medication,
    patients.was_hospitalised,
    patients.longest_stay_nights >= settings.long_stay_days as has_long_stay,
    patients.longest_stay_under_90_nights >= settings.long_stay_days as has_long_stay_under_90,
    patients.has_died,
    patients.death_date,
    cause_chapters.chapter as cause_chapter
from patients
cross join settings
left join cause_chapters
    on
        patients.cause_code = cause_chapters.cause_code
        -- England and Wales coded deaths in ICD-9 until 2001. Its E800 to E999 are injuries, not endocrine.
        and not (year(patients.death_date) < 2001 and regexp_matches(upper(patients.cause_code), '^\W*E[89]\d\d'))
where not patients.is_comparison
