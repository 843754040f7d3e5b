{% set max_gap_days = 30 %}
{# Each date is computed from the study's settings, and again from those for time at risk. #}
{% set prefixes = ['', 'risk_'] %}

with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

inputs as (select * from {{ ref('mltc_trajectories', 'available_inputs') }}),

patients as (
    select
        *,
        -- Counted from the first of the month, so that a 29 February birthday is 1 March.
        make_date(cast(year(birth_date) + (select min_age from settings) as int), month(birth_date), 1)
        + cast(day(birth_date) - 1 as int) as min_age_date
    from {{ ref('mltc_trajectories', 'int_patients_deduplicated') }}
),

registrations as (
    select
        registrations.patient_key,
        registrations.start_date,
        max(coalesce(registrations.end_date, settings.study_end)) as end_date
    from {{ ref('mltc_trajectories', 'input_layer__registrations') }} as registrations
    cross join settings
    where registrations.problem is null
    group by registrations.patient_key, registrations.start_date
),

periods as (
    select
        merged.patient_key,
        merged.period_start_date as start_date,
        max(merged.end_date) as end_date,
        bool_or(settings.study_start between merged.start_date and merged.end_date) as covers_study_start
    from ({{ select_merged_intervals('registrations', 'start_date', 'end_date', max_gap_days) }}) as merged
    cross join settings
    group by merged.patient_key, merged.period_start_date

    union all

    select
        patients.patient_key,
        {{ get_history_date() }} as start_date,
        settings.study_end as end_date,
        true as covers_study_start
    from patients
    cross join settings
    where not (select has_registrations from inputs)
),

candidates as (
    select
        periods.*,
        {% for prefix in prefixes %}
            periods.start_date + cast(settings.{{ prefix }}washout_days as int) as {{ prefix }}washout_end_date,
        {% endfor %}
        greatest(settings.study_start, patients.min_age_date) as earliest_date
    from periods
    inner join patients on periods.patient_key = patients.patient_key
    cross join settings
),

assessed as (
    select
        {% for prefix in prefixes %}
            {% set censors = 'settings.' ~ prefix ~ 'censor_at_deregistration' %}
            greatest({{ prefix }}washout_end_date, earliest_date) as {{ prefix }}eligible_date,
            case when {{ censors }} then end_date end as {{ prefix }}censor_date,
            {{ prefix }}washout_end_date <= end_date
            and (earliest_date <= end_date or not {{ censors }})
            and (
                settings.{{ prefix }}entry = 'open'
                or (
                    greatest({{ prefix }}washout_end_date, earliest_date) = settings.study_start
                    and (covers_study_start or {{ censors }})
                )
            ) as {{ prefix }}is_eligible,
        {% endfor %}
        patient_key
    from candidates
    cross join settings
),

-- Periods are disjoint, so both minimums come from the first eligible period.
first_periods as (
    select
        {% for prefix in prefixes %}
            min(case when {{ prefix }}is_eligible then {{ prefix }}eligible_date end) as {{ prefix }}eligible_date,
            min(case when {{ prefix }}is_eligible then {{ prefix }}censor_date end) as {{ prefix }}censor_date,
        {% endfor %}
        patient_key
    from assessed
    group by patient_key
),

bounded as (
    select
        patients.*,
        {% for prefix in prefixes %}
            first_periods.{{ prefix }}eligible_date,
            -- Practices deregister the dying, so a death soon after the period still counts.
            case
                when patients.death_date <= least(
                    first_periods.{{ prefix }}censor_date + {{ max_gap_days }}, settings.study_end
                ) then patients.death_date
                else least(first_periods.{{ prefix }}censor_date, settings.study_end)
            end as {{ prefix }}exit_date,
        {% endfor %}
        patients.birth_date is not null
        and (patients.sex is not null or not array_contains(settings.stratify_by, 'sex')) as has_demographics
    from patients
    cross join settings
    left join first_periods on patients.patient_key = first_periods.patient_key
)

select
    cast(row_number() over (order by patient_key) as int) as patient_number,
    patient_key,
    sex,
    birth_date,
    death_date,
    eligible_date,
    exit_date,
    risk_eligible_date,
    risk_exit_date,
    case
        when not has_demographics then 1
        when eligible_date is null or eligible_date > exit_date then 2
    end as failed_step
from bounded
