with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

tests as (select * from {{ ref('mltc_trajectories', 'int_transitions_tested') }} where resample = 0),

exposures as (select * from {{ ref('mltc_trajectories', 'int_exposures_dated') }}),

periods as ({{ select_cohort_rows('int_risk_periods_weighted') }}),

time_windows as ({{ select_time_windows() }}),

-- Each window of a condition is an exposure of its own.
pairs as (
    select distinct
        tests.from_number * 3 + time_windows.window_number as exposure_number,
        tests.to_number as outcome_number
    from tests
    cross join time_windows
    where tests.is_significant or (select prefix_trajectories = 'all' from settings)
),

-- A prevalent condition has no known onset, so its time is in no window.
incident_exposures as materialized (
    select
        exposures.*,
        periods.end_day
    from exposures
    inner join periods on exposures.patient_number = periods.patient_number and exposures.first_day >= periods.start_day
    where exposures.exposure_number in (select pairs.exposure_number // 3 from pairs)
),

windows as (
    select
        incident_exposures.patient_number,
        incident_exposures.exposure_number * 3 + time_windows.window_number as exposure_number,
        greatest(incident_exposures.exposed_day, incident_exposures.first_day + time_windows.start_offset) as start_day,
        least(incident_exposures.end_day, incident_exposures.first_day + time_windows.end_offset) as end_day
    from incident_exposures
    cross join time_windows
),

intervals as not materialized (select * from windows where start_day < end_day),

window_cells as ({{ select_interval_cells(has_coarser_levels=true) }})

select
    cell_key,
    cast(exposure_number // 3 as smallint) as from_number,
    outcome_number as to_number,
    exposure_number % 3 as window_number,
    exposed_events,
    exposed_days
from window_cells
where not {{ is_at_level('age_sex') }}
