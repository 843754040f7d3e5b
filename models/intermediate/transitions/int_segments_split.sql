{% set band_days = '1826.25e0' %}
{% set unbounded_day = 100000000 %}

with

periods as (select * from {{ ref('mltc_trajectories', 'int_risk_periods_weighted') }}),

onsets as (select * from {{ ref('mltc_trajectories', 'int_onsets_dated') }}),

-- A condition counts from the day after its onset, so an event falls in the cell that preceded it.
count_changes as (
    select
        patient_number,
        {{ convert_to_day('onset_date') }} + 1 as from_day
    from onsets
    union all
    select distinct
        patient_number,
        -{{ unbounded_day }} as from_day
    from periods
),

count_intervals as (
    select
        patient_number,
        from_day,
        lead(from_day, 1, {{ unbounded_day }}) over patient_changes as until_day,
        row_number() over patient_changes - 1 as condition_count
    from count_changes
    window patient_changes as (partition by patient_number order by from_day)
),

count_segments as (
    select
        periods.* replace (
            greatest(periods.start_day, count_intervals.from_day) as start_day,
            least(periods.end_day, count_intervals.until_day) as end_day
        ),
        -- Above 12 conditions, each band is a fifth wider than the last.
        if(condition_count <= 12, condition_count, 12 + cast(ceil(log(1.2, condition_count / 12)) as int)) as count_band
    from count_intervals
    inner join periods on count_intervals.patient_number = periods.patient_number
    where greatest(periods.start_day, count_intervals.from_day) < least(periods.end_day, count_intervals.until_day)
),

age_bands as (
    select
        *,
        unnest(generate_series(
            cast(floor((start_day - birth_day) / {{ band_days }}) as int),
            cast(floor((end_day - 1 - birth_day) / {{ band_days }}) as int)
        )) as age_band
    from count_segments
),

age_segments as (
    select
        * replace (
            greatest(start_day, birth_day + cast(ceil(age_band * {{ band_days }}) as int)) as start_day,
            least(end_day, birth_day + cast(ceil((age_band + 1) * {{ band_days }}) as int)) as end_day
        )
    from age_bands
),

calendar_periods as (
    select
        *,
        unnest(generate_series(
            year(date '1970-01-01' + start_day) // 5, year(date '1969-12-31' + end_day) // 5
        )) as calendar_period
    from age_segments
)

select
    cell_key + {{ pack_cell({
        'age_band': 'least(age_band, 63)', 'calendar_period': 'calendar_period', 'count_band': 'count_band'
    }) }} as cell_key,
    patient_number,
    weight,
    greatest(start_day, {{ convert_to_day('make_date(calendar_period * 5, 1, 1)') }}) as start_day,
    least(end_day, {{ convert_to_day('make_date(calendar_period * 5 + 5, 1, 1)') }}) as end_day
from calendar_periods
