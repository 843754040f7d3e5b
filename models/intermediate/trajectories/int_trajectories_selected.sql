{% set length = get_trajectory_length() %}
{% set positions = get_trajectory_positions()[:length] %}

with

settings as (select * from {{ ref('mltc_trajectories', 'settings') }}),

patients as (select * from {{ ref('mltc_trajectories', 'int_patients_resampled') }}),

steps as (select * from {{ ref('mltc_trajectories', 'int_steps_allowed') }}),

conditions as (select * from {{ select_conditions_with_death() }}),

frequent_paths as (
    select
        patients.resample,
        paths.stratum_number,
        paths.path,
        cast(sum(patients.weight) as bigint) as n_patients
    from {{ select_patient_paths(ref('mltc_trajectories', 'int_patient_steps_joined'), length) }} as paths
    inner join patients on paths.patient_number = patients.patient_number
    group by all
    having n_patients >= (select settings.min_trajectory_patients from settings)
),

decoded_paths as (
    select
        *,
        list_transform({{ positions }}, lambda position: cast((path >> 12 * ({{ length }} - position)) & 4095 as int))
            as condition_numbers
    from frequent_paths
),

-- Paths are built from the steps of all resamples, so each resample keeps only its own.
kept_paths as (
    select paths.*
    from decoded_paths as paths
    cross join settings
    {% for position in positions[:-1] %}
        semi join steps as step_{{ position }}
            on
                paths.resample = step_{{ position }}.resample
                and paths.stratum_number = step_{{ position }}.stratum_number
                and paths.condition_numbers[{{ position }}] = step_{{ position }}.from_number
                and paths.condition_numbers[{{ position + 1 }}] = step_{{ position }}.to_number
    {% endfor %}
    qualify
        settings.trajectory_steps = 'transitions'
        or row_number() over (
            partition by paths.resample, paths.stratum_number, list_sort(paths.condition_numbers)
            order by paths.n_patients desc, paths.path asc
        ) = 1
)

select
    kept_paths.*,
    cast(row_number() over (order by kept_paths.resample, kept_paths.stratum_number, kept_paths.path) as int)
        as trajectory_id,
    [{% for position in positions %}condition_{{ position }}.condition, {% endfor %}] as conditions,
    concat_ws(' → '{% for position in positions %}, condition_{{ position }}.name{% endfor %}) as trajectory_name
from kept_paths
{% for position in positions %}
    inner join conditions as condition_{{ position }}
        on kept_paths.condition_numbers[{{ position }}] = condition_{{ position }}.condition_number
{% endfor %}
