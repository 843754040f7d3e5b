{# Known only after `settings` is built. It determines the number of joins in a path. #}
{% macro get_trajectory_length() %}
    {% set settings = ref('mltc_trajectories', 'settings') %}
    {% set query = 'select trajectory_length from ' ~ settings %}
    {{ return(run_query(query)[0][0] | int if execute and load_relation(settings) else 3) }}
{% endmacro %}


{# Trajectory tables have a column for each position, null beyond `trajectory_length`. #}
{% macro get_trajectory_positions() %}
    {{ return([1, 2, 3, 4, 5]) }}
{% endmacro %}


{# A subquery of the conditions and of death, which is number 0. `is_analyzed` rows can be in a trajectory. #}
{% macro select_conditions_with_death() -%}
    (
        select
            conditions.condition_number,
            conditions.condition,
            conditions.name,
            conditions.is_studied and (settings.method = 'paper' or not conditions.defines_cohort) as is_analyzed
        from {{ ref('mltc_trajectories', 'conditions') }} as conditions
        cross join {{ ref('mltc_trajectories', 'settings') }} as settings
        union all
        select 0, 'death', 'Death', include_death_step from {{ ref('mltc_trajectories', 'settings') }}
    )
{%- endmacro %}


{# A boolean. Pairs then run to millions, and optional work on them is left out. #}
{% macro has_many_conditions() -%}
    (select count(*) > 500 from {{ ref('mltc_trajectories', 'conditions') }} where is_studied)
{%- endmacro %}


{#
    A subquery with one row per resample, patient in it and pair of the patient's conditions.
    Sorted rows keep the caller's aggregation in the CPU cache, which halves its time with many conditions. Joining to
    lists, which are fewer, makes the sorted rows the probe side, so that their order is kept.
#}
{% macro select_patient_pairs() -%}
    (
        with

        diagnoses as not materialized (select * from {{ ref('mltc_trajectories', 'int_diagnoses_selected') }}),

        sorted_diagnoses as (
            select *
            from {{ ref('mltc_trajectories', 'int_patients_resampled') }}
            inner join diagnoses using (patient_number)
            order by resample, stratum_number, condition_number
        ),

        histories as (
            select patient_number, list({'number_b': condition_number, 'date_b': diagnosis_date}) as history
            from diagnoses
            group by patient_number
        )

        select
            resample,
            stratum_number,
            band,
            weight,
            condition_number as number_a,
            number_b,
            cast(date_b - diagnosis_date as int) as gap_days
        from (
            select sorted_diagnoses.*, unnest(histories.history, recursive := true)
            from sorted_diagnoses
            inner join histories using (patient_number)
        )
        where condition_number < number_b
    )
{%- endmacro %}


{#
    A subquery with one row per cohort patient and row of `steps` (stratum_number, from_number, to_number) that the
    patient takes. A transition needs `min_gap_days` and an incident second diagnosis; a pair needs only a later date.
#}
{% macro select_patient_steps(steps) -%}
    (
        with

        step_rule as (
            select
                cast(if(trajectory_steps = 'transitions', greatest(min_gap_days, 1), 1) as int) as min_gap_days,
                trajectory_steps = 'pairs' as allows_prevalent
            from {{ ref('mltc_trajectories', 'settings') }}
        ),

        origins as (
            select
                diagnoses.patient_number,
                patients.stratum_number,
                diagnoses.condition_number,
                diagnoses.diagnosis_date,
                diagnoses.diagnosis_date + (select min_gap_days from step_rule) as earliest_next_date
            from {{ ref('mltc_trajectories', 'int_diagnoses_selected') }} as diagnoses
            inner join {{ ref('mltc_trajectories', 'int_patients_resampled') }} as patients
                on diagnoses.patient_number = patients.patient_number and patients.resample = 0
            where diagnoses.condition_number in (select from_number from {{ steps }})
        ),

        events as (
            select patient_number, condition_number, diagnosis_date as event_date
            from {{ ref('mltc_trajectories', 'int_diagnoses_selected') }}
            where is_incident or (select allows_prevalent from step_rule)
            union all
            select patient_number, 0, death_date
            from {{ ref('mltc_trajectories', 'int_patients_selected') }}
            where has_died
        ),

        targets as (select * from events where condition_number in (select to_number from {{ steps }}))

        select
            origins.patient_number,
            origins.stratum_number,
            origins.condition_number as from_number,
            targets.condition_number as to_number,
            cast(targets.event_date - origins.diagnosis_date as int) as gap_days,
            targets.event_date as to_date
        from origins
        inner join targets
            on origins.patient_number = targets.patient_number and origins.earliest_next_date <= targets.event_date
        semi join {{ steps }} as steps
            on
                origins.stratum_number = steps.stratum_number
                and origins.condition_number = steps.from_number
                and targets.condition_number = steps.to_number
    )
{%- endmacro %}


{#
    A subquery with one row per patient and chain of consecutive `patient_steps`. Paths are too many to store.
    `path` packs the condition numbers, 12 bits each with the first highest, because integers group and join quickly.
#}
{% macro select_patient_paths(patient_steps, length) -%}
    (
        select
            step_1.patient_number,
            step_1.stratum_number,
            cast(step_1.from_number as bigint) * {{ 4096 ** (length - 1) }}
            {%- for step in range(1, length) %}
                + cast(step_{{ step }}.to_number as bigint) * {{ 4096 ** (length - 1 - step) }}
            {%- endfor %} as path,
            {%- for step in get_trajectory_positions()[:-1] %}
                {{ 'step_%d.gap_days' % step if step < length else 'cast(null as int)' }} as step_{{ step }}_days,
            {%- endfor %}
            step_{{ length - 1 }}.to_date as completion_date
        from {{ patient_steps }} as step_1
        {%- for step in range(2, length) %}
            inner join {{ patient_steps }} as step_{{ step }}
                on
                    step_{{ step - 1 }}.patient_number = step_{{ step }}.patient_number
                    and step_{{ step - 1 }}.to_number = step_{{ step }}.from_number
        {%- endfor %}
    )
{%- endmacro %}


{# A subquery with one row per patient and kept trajectory that the patient follows. It can be used in a view. #}
{% macro select_trajectory_followers() -%}
    {%- set patient_steps = omit_database(ref('mltc_trajectories', 'int_patient_steps_joined')) -%}
    (
        select paths.*, trajectories.trajectory_id, trajectories.cluster, trajectories.ends_in_death
        from {{ select_patient_paths(patient_steps, get_trajectory_length()) }} as paths
        inner join {{ omit_database(ref('mltc_trajectories', 'int_trajectories_clustered')) }} as trajectories
            on
                paths.path = trajectories.path
                and paths.stratum_number = trajectories.stratum_number
                and trajectories.resample = 0
    )
{%- endmacro %}


{# Two select-list columns that expand a row into one row per consecutive step of `numbers`. #}
{% macro unnest_steps(numbers) -%}
    unnest({{ numbers }}[:-2]) as from_number, unnest({{ numbers }}[2:]) as to_number
{%- endmacro %}
