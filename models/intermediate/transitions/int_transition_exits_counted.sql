{# Exits after the longest horizon, 10 years, need no day of their own. #}
{% set max_day = 3653 %}

with

significant as (select * from {{ ref('mltc_trajectories', 'int_transitions_tested') }} where resample = 0 and is_significant),

exposures as (select * from {{ ref('mltc_trajectories', 'int_exposures_dated') }}),

onsets as (select * from {{ ref('mltc_trajectories', 'int_outcomes_dated') }}),

periods as ({{ select_cohort_rows('int_risk_periods_weighted') }}),

outcomes as ({{ select_outcomes() }}),

strata as ({{ select_stratum_ids() }}),

incident_exposures as (
    select
        periods.stratum_number,
        periods.patient_number,
        periods.sex,
        exposures.exposure_number as from_number,
        exposures.first_day,
        least(periods.end_day - 1 - exposures.first_day, {{ max_day }}) as exit_day,
        cast(periods.has_died as int) as n_deaths
    from exposures
    inner join periods on exposures.patient_number = periods.patient_number and exposures.first_day >= periods.start_day
    semi join significant on exposures.exposure_number = significant.from_number
),

-- Everyone with A, as if nobody had B. It is counted once for all of A's transitions.
exposure_exits as (
    select
        if(is_pooled, 0, stratum_number) as stratum_number,
        from_number,
        sex,
        exit_day,
        count(*) as n_exits,
        sum(n_deaths) as n_deaths
    from incident_exposures
    {{ join_pooling('stratum_number') }}
    group by all
),

patients_with_both as (
    select
        significant.stratum_number,
        significant.from_number,
        significant.to_number,
        incident_exposures.exit_day,
        incident_exposures.n_deaths,
        least(onsets.onset_day - incident_exposures.first_day, {{ max_day }}) as event_day
    from incident_exposures
    inner join onsets on incident_exposures.patient_number = onsets.patient_number
    inner join significant
        on incident_exposures.from_number = significant.from_number and onsets.condition_number = significant.to_number
    where significant.stratum_number in (0, incident_exposures.stratum_number)
),

-- A patient with B is taken out again, and put back as an event unless they had B by the day of A.
signed_exits as (
    select
        significant.stratum_number,
        significant.from_number,
        significant.to_number,
        exposure_exits.exit_day,
        exposure_exits.n_exits,
        exposure_exits.n_deaths,
        0 as n_events
    from significant
    inner join exposure_exits using (stratum_number, from_number)
    inner join outcomes on significant.to_number = outcomes.condition_number
    where (outcomes.sex = exposure_exits.sex) is not false
    union all
    select stratum_number, from_number, to_number, exit_day, -1, -n_deaths, 0
    from patients_with_both
    union all
    select stratum_number, from_number, to_number, event_day, 1, 0, 1
    from patients_with_both
    where event_day > 0 or to_number = 0
),

daily_exits as (
    select
        stratum_number,
        from_number,
        to_number,
        exit_day,
        {% for column in ['n_exits', 'n_deaths', 'n_events'] %}
            cast(sum({{ column }}) as int) as {{ column }},
        {% endfor %}
    from signed_exits
    group by all
),

transition_exits as (
    select
        stratum_number,
        from_number,
        to_number,
        list(struct_pack(exit_day, n_exits, n_deaths, n_events)) as exits
    from daily_exits
    group by all
)

select
    strata.stratum,
    from_conditions.condition as from_condition,
    to_conditions.condition as to_condition,
    coalesce(transition_exits.exits, []) as exits
from significant
left join transition_exits using (stratum_number, from_number, to_number)
inner join strata using (stratum_number)
inner join outcomes as from_conditions on significant.from_number = from_conditions.condition_number
inner join outcomes as to_conditions on significant.to_number = to_conditions.condition_number
