{#
    A trajectory's prefix is all but its last condition, and the anchor is the prefix's last. Each prefix gives two
    exposures, both after an incident anchor: its number if the patient followed it, and the negative once they have any
    of its earlier conditions. The reference time is the anchor's, less the second.
#}
{% set positions = get_trajectory_positions()[:-2] %}

-- depends_on: {{ ref('mltc_trajectories', 'int_trajectory_limit_violations') }}

with

selected as (select * from {{ ref('mltc_trajectories', 'int_trajectories_selected') }} where resample = 0),

significant as (select * from {{ ref('mltc_trajectories', 'int_transitions_tested') }} where resample = 0 and is_significant),

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

steps as (
    select
        trajectory_id,
        stratum_number,
        unnest(condition_numbers[:-2]) as from_number,
        unnest(condition_numbers[2:]) as to_number
    from selected
),

unsupported_steps as (
    select steps.trajectory_id
    from steps
    anti join significant
        on
            steps.from_number = significant.from_number
            and steps.to_number = significant.to_number
            and significant.stratum_number in (0, steps.stratum_number)
),

trajectories as (
    select
        selected.trajectory_id,
        if({{ has_stratum_transitions() }}, selected.stratum_number, 0) as stratum_number,
        selected.condition_numbers[:-2] as prefix,
        selected.condition_numbers[-1] as outcome_number
    from selected
    cross join settings
    where
        settings.prefix_trajectories = 'all'
        or selected.trajectory_id not in (select unsupported_steps.trajectory_id from unsupported_steps)
),

condition_exposures as not materialized (select * from {{ ref('mltc_trajectories', 'int_exposures_dated') }}),

periods as ({{ select_cohort_rows('int_risk_periods_weighted') }}),

window_cells as (select * from {{ ref('mltc_trajectories', 'int_window_cells_counted') }} where {{ is_at_level('full') }}),

prefixes as (
    select
        prefix,
        cast(row_number() over (order by prefix) as int) as exposure_number
    from trajectories
    group by prefix
),

contrasts as (
    select
        trajectories.* exclude (prefix),
        prefixes.exposure_number,
        prefixes.prefix[-1] as anchor_number
    from trajectories
    inner join prefixes on trajectories.prefix = prefixes.prefix
),

pairs as (
    select exposure_number, outcome_number from contrasts
    union
    select -exposure_number, outcome_number from contrasts
),

earlier_conditions as (
    select
        exposure_number,
        prefix[-1] as anchor_number,
        len(prefix) - 1 as earlier_count,
        unnest(prefix[:-2]) as condition_number,
        -- 1 is the condition next to the anchor.
        len(prefix) - generate_subscripts(prefix[:-2], 1) as distance
    from prefixes
),

anchors as (
    select
        condition_exposures.*,
        periods.start_day,
        periods.end_day
    from condition_exposures
    inner join periods
        on condition_exposures.patient_number = periods.patient_number and condition_exposures.first_day >= periods.start_day
    semi join contrasts on condition_exposures.exposure_number = contrasts.anchor_number
),

patient_prefixes as (
    select
        anchors.patient_number,
        earlier_conditions.exposure_number,
        min(earlier_conditions.earlier_count) as earlier_count,
        min(anchors.start_day) as start_day,
        min(anchors.end_day) as end_day,
        min(anchors.first_day) as onset_0,
        min(anchors.exposed_day) as exposed_day,
        min(earlier.first_day) as earliest_day,
        {% for distance in positions %}
            min(earlier.first_day) filter (earlier_conditions.distance = {{ distance }}) as onset_{{ distance }},
        {% endfor %}
    from anchors
    inner join condition_exposures as earlier on anchors.patient_number = earlier.patient_number
    inner join earlier_conditions
        on
            anchors.exposure_number = earlier_conditions.anchor_number
            and earlier.exposure_number = earlier_conditions.condition_number
    group by anchors.patient_number, earlier_conditions.exposure_number
),

intervals as materialized (
    select patient_number, exposure_number, exposed_day as start_day, end_day
    from patient_prefixes
    where
        exposed_day < end_day
        {% for distance in positions %}
            and (
                earlier_count < {{ distance }}
                or onset_{{ distance - 1 }} - onset_{{ distance }} >= exposed_day - onset_0
                and onset_{{ distance - 1 }} >= patient_prefixes.start_day
            )
        {% endfor %}
    union all
    select patient_number, -exposure_number, greatest(exposed_day, earliest_day), end_day
    from patient_prefixes
    where exposed_day < end_day
),

prefix_cells as materialized ({{ select_interval_cells(has_coarser_levels=false) }}),

anchor_cells as (
    select
        cell_key,
        from_number as anchor_number,
        to_number as outcome_number,
        sum(exposed_events) as exposed_events,
        sum(exposed_days) as exposed_days
    from window_cells
    group by all
),

followed_cells as materialized (
    select
        prefix_cells.*,
        contrasts.trajectory_id,
        contrasts.anchor_number
    from prefix_cells
    inner join contrasts using (exposure_number, outcome_number)
    where contrasts.stratum_number = {{ unpack_stratum_number() }}
),

estimates as (
    select
        followed_cells.trajectory_id,
        {{ estimate_rate_ratio(
            'followed_cells.exposed_events',
            'followed_cells.exposed_days',
            'anchor_cells.exposed_events - history_cells.exposed_events',
            'anchor_cells.exposed_days - history_cells.exposed_days'
        ) }} as ratio
    from followed_cells
    inner join anchor_cells using (cell_key, anchor_number, outcome_number)
    inner join prefix_cells as history_cells
        on
            followed_cells.cell_key = history_cells.cell_key
            and followed_cells.exposure_number = -history_cells.exposure_number
            and followed_cells.outcome_number = history_cells.outcome_number
    group by followed_cells.trajectory_id
)

select
    trajectory_id,
    {{ select_rate_ratio('ratio', 'prefix_rate_ratio') }}
from estimates
