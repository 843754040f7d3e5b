with

codes as (select * from {{ ref('mltc_trajectories', 'int_codes_resolved') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }} where is_reported),

patients as (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }} where not is_comparison),

-- Spellings of one code share `clean_code_number`, so that a patient who has several is counted once.
spellings as (select distinct code_number, clean_code_number from codes),

usage as (
    select
        spellings.clean_code_number,
        count(*) as record_count,
        count(distinct records.patient_number) as n_patients
    from {{ ref('mltc_trajectories', 'int_records_matched') }} as records
    inner join spellings on records.code_number = spellings.code_number
    inner join patients on records.patient_number = patients.patient_number
    where records.event_date between patients.records_from_date and patients.exit_date
    group by spellings.clean_code_number
)

select distinct
    codes.condition,
    codes.code_system,
    codes.clean_code,
    usage.record_count,
    usage.n_patients
from usage
inner join codes on usage.clean_code_number = codes.clean_code_number
inner join conditions on codes.condition = conditions.condition
