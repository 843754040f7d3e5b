with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

outcomes as ({{ select_outcomes() }}),

all_periods as (select * from {{ ref('mltc_trajectories', 'int_risk_periods_weighted') }}),

all_segments as (select * from {{ ref('mltc_trajectories', 'int_segments_split') }}),

exposures as (select * from {{ ref('mltc_trajectories', 'int_exposures_dated') }}),

onsets as not materialized (select * from {{ ref('mltc_trajectories', 'int_outcomes_dated') }}),

condition_time as (select * from {{ ref('mltc_trajectories', 'int_condition_time_summed') }} where is_full_level and stratum_number >= 0),

-- Empty while every pair is estimated, which ends each join below at once.
screened_conditions as (
    select condition_number
    from outcomes
    qualify count_if(condition_number > 0) over () > (select settings.max_unscreened_conditions from settings)
),

cell_rates as (
    select
        condition_time.cell_key,
        condition_time.condition_number,
        condition_time.event_count / greatest(condition_time.at_risk_days, 1) as event_rate
    from condition_time
    semi join screened_conditions on condition_time.condition_number = screened_conditions.condition_number
),

-- The larger of a stratum's rate and the pooled rate gives one bound for both.
largest_rates as materialized (
    select
        cell_rates.cell_key,
        cell_rates.condition_number,
        greatest(cell_rates.event_rate, pooled_rates.event_rate) as event_rate
    from cell_rates
    inner join cell_rates as pooled_rates
        on
            {{ clear_cell_fields(['stratum_number'], 'cell_rates.cell_key') }} = pooled_rates.cell_key
            and cell_rates.condition_number = pooled_rates.condition_number
    where pooled_rates.event_rate > 0
),

-- The events that a patient would be expected to have after their onset, had they stayed at risk.
later_hazards as materialized (
    select
        {{ unpack_cell('resample', 'all_segments.cell_key') }} as resample,
        onsets.patient_number,
        onsets.condition_number,
        sum(largest_rates.event_rate * (all_segments.end_day - all_segments.start_day)) as later_hazard
    from all_segments
    inner join onsets on all_segments.patient_number = onsets.patient_number and all_segments.start_day > onsets.onset_day
    inner join largest_rates
        on all_segments.cell_key = largest_rates.cell_key and onsets.condition_number = largest_rates.condition_number
    group by all
),

patient_outcomes as materialized (
    select
        all_periods.resample,
        all_periods.stratum_number,
        all_periods.patient_number,
        onsets.condition_number as to_number,
        onsets.onset_day,
        if(onsets.onset_day >= all_periods.start_day, all_periods.weight, 0) as event_weight,
        all_periods.weight * coalesce(later_hazards.later_hazard, 0) as later_hazard
    from all_periods
    inner join onsets on all_periods.patient_number = onsets.patient_number
    semi join screened_conditions on onsets.condition_number = screened_conditions.condition_number
    left join later_hazards
        on
            all_periods.resample = later_hazards.resample
            and onsets.patient_number = later_hazards.patient_number
            and onsets.condition_number = later_hazards.condition_number
    where all_periods.stratum_number >= 0
),

stratum_counts as (
    select
        patient_outcomes.resample,
        patient_outcomes.stratum_number,
        exposures.exposure_number as from_number,
        patient_outcomes.to_number,
        sum(cast(event_weight * cast(patient_outcomes.onset_day >= exposures.exposed_day as int) as double)) as n_events,
        sum(patient_outcomes.later_hazard) as overlap_hazard
    from patient_outcomes
    inner join exposures on patient_outcomes.patient_number = exposures.patient_number
    group by all
)

select
    resample,
    cast(if(is_pooled, 0, stratum_number) as smallint) as stratum_number,
    from_number,
    to_number,
    cast(sum(n_events) as bigint) as n_events,
    sum(overlap_hazard) as overlap_hazard
from stratum_counts
{{ join_pooling('stratum_number') }}
group by all
having sum(n_events) >= (select settings.min_pair_patients from settings)
