with

segments as not materialized (select * from {{ ref('mltc_trajectories', 'int_segments_split') }}),

exposures as not materialized (select * from {{ ref('mltc_trajectories', 'int_exposures_dated') }}),

onsets as (select * from {{ ref('mltc_trajectories', 'int_outcomes_dated') }}),

outcomes as ({{ select_outcomes() }}),

segment_days as (
    select
        cell_key,
        sum(cast(weight * (end_day - start_day) as double)) as cell_days
    from segments
    group by cell_key
),

cell_time as ({{ roll_up_cells('from segment_days', [], ['cell_days']) }}),

-- History starts at the onset, and exposure after the gap.
exposure_time as (
    select
        segments.cell_key,
        exposures.exposure_number,
        {{ sum_segment_days('exposures.first_day') }} as history_days,
        {{ sum_segment_days('exposures.exposed_day') }} as exposed_days
    from segments
    inner join exposures on segments.patient_number = exposures.patient_number and segments.end_day > exposures.first_day
    group by all
),

-- An onset during follow-up is always the last day of a segment.
events as (
    select
        segments.cell_key,
        onsets.condition_number,
        cast(sum(segments.weight) as double) as event_count
    from segments
    inner join onsets on segments.patient_number = onsets.patient_number and segments.end_day - 1 = onsets.onset_day
    group by all
),

cell_sums as (
    select
        coalesce(exposure_time.cell_key, events.cell_key) as cell_key,
        coalesce(exposure_time.exposure_number, events.condition_number) as condition_number,
        -- Death is no exposure, and its history is the day itself.
        coalesce(exposure_time.history_days, events.event_count) as history_days,
        exposure_time.exposed_days,
        events.event_count
    from exposure_time
    full join events on exposure_time.cell_key = events.cell_key and exposure_time.exposure_number = events.condition_number
),

condition_sums as (
    {{ roll_up_cells('from cell_sums', ['condition_number'], ['history_days', 'exposed_days', 'event_count']) }}
),

-- Totals and comparisons also need the cells in which nobody has the condition.
condition_cells as (
    select * from condition_sums
    union all by name
    select
        cell_time.cell_key,
        outcomes.condition_number
    from cell_time
    cross join outcomes
    anti join condition_sums using (cell_key, condition_number)
    where not {{ is_at_level('full', 'cell_time.cell_key') }}
)

select
    cell_key,
    {{ unpack_cell('resample') }} as resample,
    {{ unpack_stratum_number() }} as stratum_number,
    {{ is_at_level('full') }} as is_full_level,
    condition_number,
    coalesce(condition_cells.history_days, 0) as history_days,
    coalesce(condition_cells.exposed_days, 0) as exposed_days,
    coalesce(condition_cells.event_count, 0) as event_count,
    if(
        outcomes.sex != ['male', 'female'][{{ unpack_cell('sex_number') }}],
        0,
        cell_time.cell_days - coalesce(condition_cells.history_days, 0) + coalesce(condition_cells.event_count, 0)
    ) as at_risk_days
from condition_cells
inner join cell_time using (cell_key)
inner join outcomes using (condition_number)
