with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }}),

patients as (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }}),

codes as (select * from {{ ref('mltc_trajectories', 'int_codes_matched') }}),

single_sex_codes as (
    select
        resolved.code_number,
        min(conditions.sex) as sex
    from {{ ref('mltc_trajectories', 'int_codes_resolved') }} as resolved
    inner join conditions on resolved.condition = conditions.condition
    group by resolved.code_number
    having count(conditions.sex) = count(*) and min(conditions.sex) = max(conditions.sex)
),

matched as (
    select
        records.code_number,
        patients.sex,
        count(*) as row_count,
        case
            when records.patient_number is null then 'unknown_person'
            when patients.patient_number is null then 'not_in_cohort'
            when records.event_date between patients.records_from_date and patients.exit_date then 'used'
            when year(records.event_date) < year(patients.birth_date) then 'before_birth'
            when records.event_date < patients.entry_date then 'before_entry'
            when patients.death_date is not null then 'after_death'
            when patients.exit_date < settings.study_end then 'after_deregistration'
            else 'after_study_end'
        end as outcome
    from {{ ref('mltc_trajectories', 'int_records_matched') }} as records
    left join patients on records.patient_number = patients.patient_number
    cross join settings
    group by all
),

outcomes as (
    select
        counted.source,
        coalesce(counted.problem, 'no_matching_code') as outcome,
        counted.record_count as row_count
    from {{ ref('mltc_trajectories', 'int_codes_counted') }} as counted
    left join codes on counted.code_number = codes.code_number
    where codes.code_number is null or not {{ is_usable_record('counted', 'codes') }}

    union all

    select
        codes.source,
        case
            when not codes.is_reported then 'no_matching_code'
            when matched.outcome = 'used' and matched.sex != single_sex_codes.sex then 'other_sex'
            when matched.outcome in ('before_birth', 'before_entry') and codes.counts_before_entry
                then 'used_before_entry'
            else matched.outcome
        end as outcome,
        matched.row_count
    from matched
    inner join codes on matched.code_number = codes.code_number
    left join single_sex_codes on matched.code_number = single_sex_codes.code_number

    union all

    select
        'hospital_stays' as source,
        case
            when patients.patient_number is null then 'not_in_cohort'
            when stays.is_counted then 'used'
            else 'outside_follow_up'
        end as outcome,
        stays.row_count
    from {{ ref('mltc_trajectories', 'int_stays_merged') }} as stays
    left join patients on stays.patient_number = patients.patient_number
)

select
    source,
    outcome,
    cast(sum(row_count) as bigint) as row_count
from outcomes
group by source, outcome
