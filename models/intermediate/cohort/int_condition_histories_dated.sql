with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }} where not is_flag),

entries as (select * from {{ ref('mltc_trajectories', 'int_entries_dated') }} where not is_excluded_as_prevalent),

codes as (
    select
        codes.code_number,
        conditions.condition_number,
        conditions.sex,
        conditions.defines_cohort,
        cast(conditions.recurrence_min_days as int) as recurrence_min_days,
        cast(conditions.recurrence_max_days as int) as recurrence_max_days,
        codes.is_chronic or conditions.recurrence_min_days is null as is_sufficient
    from {{ ref('mltc_trajectories', 'int_codes_resolved') }} as codes
    inner join conditions on codes.condition = conditions.condition
),

{% set select_records %}
    select
        records.patient_number,
        codes.condition_number,
        records.event_date,
        codes.is_sufficient,
        codes.recurrence_min_days,
        codes.recurrence_max_days,
        entries.entry_date,
        if(codes.defines_cohort, entries.entry_date, {{ get_incidence_start_date('entries.') }}) as incidence_start_date,
        records.event_date between entries.records_from_date and entries.exit_date as is_counted,
        records.event_date between entries.risk_records_from_date and entries.risk_exit_date as is_counted_for_risk
    from {{ ref('mltc_trajectories', 'int_records_matched') }} as records
    inner join codes on records.code_number = codes.code_number
    inner join entries on records.patient_number = entries.patient_number
    where codes.sex is null or (codes.sex != entries.sex) is not true
{% endset %}

-- `select_records` is repeated because DuckDB would materialize a CTE that has two readers.
episodes as (
    select distinct
        patient_number,
        condition_number,
        event_date,
        entry_date,
        incidence_start_date,
        is_counted,
        is_counted_for_risk,
        event_date + recurrence_min_days as confirm_from_date,
        event_date + recurrence_max_days as confirm_by_date
    from ({{ select_records }}) as records
    where recurrence_min_days is not null
),

evidence as (
    select
        patient_number,
        condition_number,
        entry_date,
        incidence_start_date,
        event_date as record_date,
        case when is_sufficient and is_counted then event_date end as diagnosis_date,
        case when is_sufficient and is_counted_for_risk then event_date end as onset_date
    from ({{ select_records }}) as records

    union all

    -- Only the paper dates a recurrent condition at its first record, which uses information from the future.
    select
        earlier.patient_number,
        earlier.condition_number,
        earlier.entry_date,
        earlier.incidence_start_date,
        earlier.event_date as record_date,
        case
            when earlier.is_counted and later.is_counted
                then if((select method = 'paper' from settings), earlier.event_date, later.event_date)
        end as diagnosis_date,
        case when earlier.is_counted_for_risk and later.is_counted_for_risk then later.event_date end as onset_date
    from episodes as earlier
    inner join episodes as later
        on
            earlier.patient_number = later.patient_number
            and earlier.condition_number = later.condition_number
            and later.event_date between earlier.confirm_from_date and earlier.confirm_by_date
),

histories as (
    select
        patient_number,
        condition_number,
        min(onset_date) as onset_date,
        min(diagnosis_date) as diagnosis_date,
        bool_or(diagnosis_date < incidence_start_date) as is_prevalent,
        bool_or(record_date < entry_date) as has_earlier_record
    from evidence
    group by patient_number, condition_number
)

select
    histories.patient_number,
    histories.condition_number,
    histories.onset_date,
    case when conditions.is_studied then histories.diagnosis_date end as diagnosis_date,
    not histories.is_prevalent as is_incident,
    histories.has_earlier_record
from histories
inner join conditions on histories.condition_number = conditions.condition_number
where histories.diagnosis_date is not null or histories.onset_date is not null
