-- The cells hold every day of follow-up and every death once.
with

periods as (
    select
        coalesce(sum(exit_date - entry_date + 1), 0) as day_count,
        count(*) filter (has_died) as n_deaths
    from {{ ref('mltc_trajectories', 'int_risk_periods_bounded') }}
),

cells as (
    select
        max(day_count) as day_count,
        coalesce(sum(n_deaths), 0) as n_deaths
    from (
        select
            sum(at_risk_days + history_days - event_count) as day_count,
            sum(event_count) filter (condition_number = 0) as n_deaths
        from {{ ref('mltc_trajectories', 'int_condition_time_summed') }}
        where stratum_number <= 0 and {{ is_at_level('sex') }}
        group by condition_number
    ) as condition_totals
)

select *
from periods
cross join cells
where periods.n_deaths != cells.n_deaths or periods.day_count != cells.day_count
