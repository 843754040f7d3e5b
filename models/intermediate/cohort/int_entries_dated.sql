with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }}),

follow_up as (select * from {{ ref('mltc_trajectories', 'int_follow_up_bounded') }} where failed_step is null),

marker_codes as (
    select
        codes.code_number,
        conditions.sex,
        conditions.defines_cohort,
        conditions.condition = 'autism' as is_autism,
        conditions.condition = 'psychotropic_medication' as is_psychotropic
    from {{ ref('mltc_trajectories', 'int_codes_resolved') }} as codes
    inner join conditions on codes.condition = conditions.condition
    where conditions.defines_cohort or conditions.condition in ('autism', 'psychotropic_medication')
),

markers as (
    select
        records.patient_number,
        min(case when marker_codes.defines_cohort then records.event_date end) as cohort_date,
        bool_or(marker_codes.is_autism) as has_autism,
        bool_or(marker_codes.is_psychotropic) as has_psychotropic_medication
    from {{ ref('mltc_trajectories', 'int_records_matched') }} as records
    inner join marker_codes on records.code_number = marker_codes.code_number
    inner join follow_up on records.patient_number = follow_up.patient_number
    where records.event_date <= follow_up.exit_date and (marker_codes.sex != follow_up.sex) is not true
    group by records.patient_number
),

entries as (
    select
        follow_up.*,
        {% for prefix in ['', 'risk_'] %}
            case
                when settings.{{ prefix }}enter_at_cohort_record and markers.cohort_date > follow_up.{{ prefix }}eligible_date
                    then markers.cohort_date
                else follow_up.{{ prefix }}eligible_date
            end as {{ prefix }}entry_date,
        {% endfor %}
        markers.cohort_date is null and (select bool_or(defines_cohort) from conditions) as is_comparison,
        settings.cohort_cases = 'incident' and (markers.cohort_date < follow_up.eligible_date) is true
            as is_excluded_as_prevalent,
        markers.has_autism is true as has_autism,
        markers.has_psychotropic_medication is true as has_psychotropic_medication
    from follow_up
    cross join settings
    left join markers on follow_up.patient_number = markers.patient_number
)

select
    {% for prefix in ['', 'risk_'] %}
        entries.{{ prefix }}eligible_date,
        entries.{{ prefix }}entry_date,
        entries.{{ prefix }}exit_date,
        case
            -- A birth date may be only a year or a month, and so be later than the first records.
            when settings.{{ prefix }}use_earlier_records then make_date(year(entries.birth_date), 1, 1)
            when settings.comparison_group then entries.{{ prefix }}eligible_date
            else entries.{{ prefix }}entry_date
        end as {{ prefix }}records_from_date,
    {% endfor %}
    entries.patient_number,
    entries.patient_key,
    entries.sex,
    entries.is_comparison,
    entries.is_excluded_as_prevalent,
    entries.has_autism,
    entries.has_psychotropic_medication
from entries
cross join settings
where settings.comparison_group or not entries.is_comparison
