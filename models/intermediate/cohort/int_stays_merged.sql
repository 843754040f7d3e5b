with

follow_up as (select * from {{ ref('mltc_trajectories', 'int_follow_up_bounded') }}),

entries as (select * from {{ ref('mltc_trajectories', 'int_entries_dated') }}),

admissions as (
    select
        patient_key,
        admission_date,
        count(*) as row_count,
        -- An admission with no discharge date is known to have happened, but not to have been long.
        max(coalesce(discharge_date, admission_date)) as discharge_date
    from {{ ref('mltc_trajectories', 'input_layer__hospital_stays') }}
    where problem is null
    group by patient_key, admission_date
),

stays as (
    select
        patient_key,
        period_start_date as admission_date,
        {{ count_days('period_start_date', 'max(discharge_date)') }} as night_count,
        cast(sum(row_count) as bigint) as row_count
    from ({{ select_merged_intervals('admissions', 'admission_date', 'discharge_date', 0) }}) as merged
    group by patient_key, period_start_date
)

select
    follow_up.patient_number,
    stays.admission_date,
    stays.night_count,
    stays.row_count,
    (stays.admission_date between entries.entry_date and entries.exit_date) is true as is_counted
from stays
inner join follow_up on stays.patient_key = follow_up.patient_key
left join entries on follow_up.patient_number = entries.patient_number
