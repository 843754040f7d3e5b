with

significant as (select * from {{ ref('mltc_trajectories', 'int_transitions_tested') }} where resample = 0 and is_significant),

estimates as (select * from {{ ref('mltc_trajectories', 'int_transitions_estimated') }}),

window_cells as (select * from {{ ref('mltc_trajectories', 'int_window_cells_counted') }}),

time_windows as ({{ select_time_windows() }}),

outcomes as ({{ select_outcomes() }}),

strata as ({{ select_stratum_ids() }}),

unexposed_cells as (
    select
        estimates.from_number,
        estimates.to_number,
        unnest(estimates.unexposed_cells, recursive := true)
    from estimates
    semi join significant using (resample, stratum_number, from_number, to_number)
),

window_estimates as (
    select
        {{ unpack_stratum_number() }} as stratum_number,
        from_number,
        to_number,
        window_cells.window_number,
        cast(sum(window_cells.exposed_events) filter ({{ is_at_level('sex') }}) as bigint) as n_events,
        sum(window_cells.exposed_days) filter ({{ is_at_level('sex') }}) as total_days,
        {{ estimate_rate_ratio('exposed_events', 'exposed_days', 'unexposed_cells.events', 'unexposed_cells.days') }} as ratio
    from window_cells
    left join unexposed_cells using (cell_key, from_number, to_number)
    group by all
)

select
    strata.stratum,
    from_conditions.condition as from_condition,
    to_conditions.condition as to_condition,
    time_windows.time_window,
    coalesce(window_estimates.n_events, 0) as n_events,
    {{ convert_to_years('coalesce(window_estimates.total_days, 0)') }} as exposed_person_years,
    coalesce(window_estimates.ratio.expected, 0) as expected_events,
    {{ select_rate_ratio('window_estimates.ratio') }}
from significant
cross join time_windows
left join window_estimates using (stratum_number, from_number, to_number, window_number)
inner join strata using (stratum_number)
inner join outcomes as from_conditions on significant.from_number = from_conditions.condition_number
inner join outcomes as to_conditions on significant.to_number = to_conditions.condition_number
