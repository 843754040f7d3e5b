{# Age strata that depend on later diagnoses would look ahead, so they leave only the pooled transitions. #}
{% macro has_stratum_transitions() -%}
    (
        select
            settings.method = 'incidence'
            and (settings.stratum_age = 'entry' or not list_contains(settings.stratify_by, 'age'))
            and (select count(*) from {{ ref('mltc_trajectories', 'int_strata_numbered') }}) > 1
        from {{ ref('mltc_trajectories', 'settings') }} as settings
    )
{%- endmacro %}


{# Adds `is_pooled` to a query's rows. Each row of a stratum is repeated, to count in stratum 0 as well. #}
{% macro join_pooling(stratum_number) -%}
    cross join (values (false), (true)) as pooling (is_pooled)
    where (not is_pooled or {{ stratum_number }} > 0)
{%- endmacro %}


{# A model's rows for the cohort itself: no resample and no comparison group. #}
{% macro select_cohort_rows(model) -%}
    select * from {{ ref('mltc_trajectories', model) }} where cell_key < {{ pack_cell({'is_comparison': 1}) }}
{%- endmacro %}


{% macro select_stratum_ids() -%}
    select stratum_number, stratum from {{ ref('mltc_trajectories', 'int_strata_numbered') }}
    union all
    select 0, 'all'
{%- endmacro %}


{% macro select_outcomes() -%}
    select condition_number, condition, name, sex
    from {{ ref('mltc_trajectories', 'conditions') }}
    where is_studied and not defines_cohort
    union all
    select cast(0 as smallint), 'death', 'Death', null
    from {{ ref('mltc_trajectories', 'available_inputs') }}
    where has_deaths
{%- endmacro %}


{# Days since 1970. Integer arithmetic is faster than date arithmetic. #}
{% macro convert_to_day(date) -%}
    {{ count_days("date '1970-01-01'", date) }}
{%- endmacro %}
