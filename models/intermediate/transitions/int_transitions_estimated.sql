{#
    The overlap of two conditions is the largest sum of the study. This is three times as fast as `select_interval_cells`
    would be: the bulk, time with both conditions, is one symmetric sum, and the days near the later onset correct it.
#}
{% set unexposed_events, unexposed_days = 'event_count - history_events', 'at_risk_days - history_days' %}
{% set pair_base = 4096 %}

with

segments as not materialized (select * from {{ ref('mltc_trajectories', 'int_segments_split') }}),

exposures as not materialized (select * from {{ ref('mltc_trajectories', 'int_exposures_dated') }}),

outcomes as not materialized (select * from {{ ref('mltc_trajectories', 'int_outcomes_dated') }}),

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

pairs as (select * from {{ ref('mltc_trajectories', 'int_transitions_screened') }}),

exposure_time as (select * rename (condition_number as exposure_number) from {{ ref('mltc_trajectories', 'int_condition_time_summed') }}),

unordered_pairs as (
    select distinct
        least(exposure_number, outcome_number) as lower_number,
        greatest(exposure_number, outcome_number) as higher_number
    from pairs
),

patient_pairs as materialized (
    select
        exposures.patient_number,
        cast(outcomes.condition_number as int) * {{ pair_base }} + exposures.exposure_number as pair_key,
        outcomes.onset_day as lower_day,
        exposures.first_day as higher_day,
        greatest(outcomes.onset_day, exposures.first_day) as later_day,
        exposures.exposed_day - exposures.first_day as gap_days
    from exposures
    inner join outcomes on exposures.patient_number = outcomes.patient_number
    inner join unordered_pairs
        on exposures.exposure_number = unordered_pairs.higher_number and outcomes.condition_number = unordered_pairs.lower_number
),

joint_time as (
    select
        segments.cell_key,
        patient_pairs.pair_key,
        sum(cast(segments.weight * (segments.end_day - segments.start_day) as double)) as joint_days
    from patient_pairs
    inner join segments
        on patient_pairs.patient_number = segments.patient_number and patient_pairs.later_day < segments.start_day
    group by all
),

-- The segment that ends with the later onset, and those that start within the gap after it.
onset_time as (
    select
        segments.cell_key,
        patient_pairs.pair_key,
        {% for side, exposure_day, outcome_day in [('lower', 'lower_day', 'higher_day'), ('higher', 'higher_day', 'lower_day')] %}
            {% set is_event = outcome_day ~ ' >= segments.start_day' %}
            {{ count_segments(exposure_day ~ ' >= segments.start_day and not ' ~ is_event) }} as {{ side }}_onset_days,
            {{ sum_segment_days('later_day + 1', exposure_day ~ ' + gap_days') }} as {{ side }}_gap_days,
            {{ count_segments(is_event) }} as {{ side }}_history_events,
            {{ count_segments(is_event ~ ' and ' ~ outcome_day ~ ' >= ' ~ exposure_day ~ ' + gap_days') }}
                as {{ side }}_exposed_events,
        {% endfor %}
    from patient_pairs
    inner join segments
        on
            patient_pairs.patient_number = segments.patient_number
            and patient_pairs.later_day < segments.end_day
            and patient_pairs.later_day + patient_pairs.gap_days > segments.start_day
    group by all
),

pair_time as materialized (
    select
        cell_key,
        cast(pair_key // {{ pair_base }} as smallint) as lower_number,
        cast(pair_key % {{ pair_base }} as smallint) as higher_number,
        coalesce(columns('_days|_events'), 0)
    from joint_time
    full join onset_time using (cell_key, pair_key)
),

overlap_sums as (
    {% for side, other_side in [('lower', 'higher'), ('higher', 'lower')] %}
        select
            cell_key,
            {{ side }}_number as exposure_number,
            {{ other_side }}_number as outcome_number,
            joint_days + {{ side }}_onset_days as history_days,
            joint_days - {{ side }}_gap_days as exposed_days,
            {{ side }}_history_events as history_events,
            {{ side }}_exposed_events as exposed_events
        from pair_time
        {{ 'union all' if not loop.last }}
    {% endfor %}
),

overlap as (
    {{ roll_up_cells(
        'from overlap_sums',
        ['exposure_number', 'outcome_number'],
        ['history_days', 'exposed_days', 'history_events', 'exposed_events']
    ) }}
),

pair_cells as ({{ select_pair_cells(['history', 'exposed']) }}),

levels as (
    select
        {{ clear_cell_fields(['count_band', 'calendar_period', 'age_band', 'covariate_number', 'sex_number']) }} as cell_key,
        exposure_number,
        outcome_number,
        cast(sum(exposed_events) as bigint) as n_events,
        cast(sum({{ unexposed_events }}) as bigint) as n_unexposed_events,
        sum(exposed_days) as total_exposed_days,
        sum({{ unexposed_days }}) as total_unexposed_days,
        {{ estimate_rate_ratio('exposed_events', 'exposed_days', unexposed_events, unexposed_days) }} as ratio,
        list(struct_pack(pair_cells.cell_key, events := {{ unexposed_events }}, days := {{ unexposed_days }}))
        filter (pair_cells.cell_key < {{ pack_cell({'is_comparison': 1}) }} and {{ is_at_level('full', 'pair_cells.cell_key') }})
            as unexposed_cells
    from pair_cells
    group by all
)

select
    {{ unpack_cell('resample') }} as resample,
    {{ unpack_stratum_number() }} as stratum_number,
    exposure_number as from_number,
    outcome_number as to_number,
    max(n_events) as n_events,
    any_value(ratio) filter ({{ is_at_level('full') }}) as ratio,
    any_value(ratio) filter ({{ is_at_level('age_sex') }}) as age_sex_ratio,
    any_value(n_unexposed_events) filter ({{ is_at_level('sex') }}) as n_unexposed_events,
    any_value(total_exposed_days) filter ({{ is_at_level('sex') }}) as exposed_days,
    any_value(total_unexposed_days) filter ({{ is_at_level('sex') }}) as unexposed_days,
    -- Windows are compared with the same unexposed time, if the pair turns out to be significant.
    any_value(unexposed_cells) filter (ratio.estimate >= (select min_rate_ratio from settings)) as unexposed_cells
from levels
group by all
having max(levels.n_events) > 0
