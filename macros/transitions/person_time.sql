{#
    Time at risk of an outcome during an exposure is the exposure's time, less its overlap with the time after the
    outcome. Only patients with both have an overlap, so no query joins every patient to every outcome.

    This gives one row per pair and cell, with each measure's days at risk and events, beside the outcome's own
    `at_risk_days` and `event_count`. A cell without events informs no ratio, and is kept only at the level of totals.

    It reads three of the calling model's CTEs: `pairs` (`exposure_number`, `outcome_number`), and `exposure_time` and
    `overlap`, both rolled up. For each name in `measures` they have `<name>_days`, and `overlap` has `<name>_events`.
#}
{% macro select_pair_cells(measures) -%}
    select
        outcome_time.cell_key,
        pairs.exposure_number,
        pairs.outcome_number,
        outcome_time.at_risk_days,
        outcome_time.event_count,
        {%- for name in measures %}
            exposure_time.{{ name }}_days - coalesce(overlap.{{ name }}_days, 0) as {{ name }}_days,
            coalesce(overlap.{{ name }}_events, 0) as {{ name }}_events,
        {%- endfor %}
    from pairs
    inner join {{ ref('mltc_trajectories', 'int_condition_time_summed') }} as outcome_time on pairs.outcome_number = outcome_time.condition_number
    inner join exposure_time using (cell_key, exposure_number)
    left join overlap using (cell_key, exposure_number, outcome_number)
    where
        outcome_time.event_count > 0
        or {{ is_at_level('sex', 'outcome_time.cell_key') }} and outcome_time.at_risk_days > 0
{%- endmacro %}


{#
    The same rows for the cohort's time in any intervals, as the measure `exposed`. The calling model has `pairs`, and
    `intervals` with `patient_number`, `exposure_number`, `start_day` and `end_day`.
#}
{% macro select_interval_cells(has_coarser_levels) -%}
    {%- set segment_join -%}
        inner join segments
            on
                intervals.patient_number = segments.patient_number
                and intervals.start_day < segments.end_day
                and intervals.end_day > segments.start_day
    {%- endset -%}
    with

    segments as not materialized ({{ select_cohort_rows('int_segments_split') }}),

    -- Each interval from the day of an outcome, or from its own start if that is later.
    outcome_intervals as materialized (
        select
            intervals.* replace (greatest(intervals.start_day, outcomes.onset_day) as start_day),
            outcomes.condition_number as outcome_number,
            outcomes.onset_day >= intervals.start_day as starts_with_event
        from intervals
        inner join {{ ref('mltc_trajectories', 'int_outcomes_dated') }} as outcomes
            on intervals.patient_number = outcomes.patient_number and intervals.end_day > outcomes.onset_day
        inner join pairs
            on intervals.exposure_number = pairs.exposure_number and outcomes.condition_number = pairs.outcome_number
    ),

    interval_sums as (
        select
            segments.cell_key,
            intervals.exposure_number,
            {{ sum_segment_days('intervals.start_day', 'intervals.end_day') }} as exposed_days
        from intervals
        {{ segment_join }}
        group by all
    ),

    overlap_sums as (
        select
            segments.cell_key,
            intervals.exposure_number,
            intervals.outcome_number,
            {{ count_segments('intervals.starts_with_event and intervals.start_day >= segments.start_day') }} as exposed_events,
            -- The day of an event is still at risk.
            {{ sum_segment_days('intervals.start_day', 'intervals.end_day') }} - exposed_events as exposed_days
        from outcome_intervals as intervals
        {{ segment_join }}
        group by all
    ),

    exposure_time as ({{ roll_up_cells('from interval_sums', ['exposure_number'], ['exposed_days'], has_coarser_levels) }}),

    overlap as (
        {{ roll_up_cells(
            'from overlap_sums', ['exposure_number', 'outcome_number'], ['exposed_days', 'exposed_events'], has_coarser_levels
        ) }}
    )

    {{ select_pair_cells(['exposed']) }}
{%- endmacro %}


{# The weighted days of `segments` within an interval. Doubles hold these integers exactly, and add faster than 128 bits. #}
{% macro sum_segment_days(start_day, end_day=none) -%}
    sum(cast(
        segments.weight * greatest(
            {{ 'least(segments.end_day, ' ~ end_day ~ ')' if end_day else 'segments.end_day' }}
            - greatest(segments.start_day, {{ start_day }}),
            0
        ) as double
    ))
{%- endmacro %}


{% macro count_segments(condition) -%}
    sum(cast(segments.weight * cast({{ condition }} as int) as double))
{%- endmacro %}


{# Each window after an incident condition, with its first day and its exclusive end day. #}
{% macro select_time_windows() -%}
    select *
    from (values (0, 'up_to_1_year', 0, 366), (1, '1_to_5_years', 366, 1827), (2, 'over_5_years', 1827, 10000000))
        as time_windows (window_number, time_window, start_offset, end_offset)
{%- endmacro %}
