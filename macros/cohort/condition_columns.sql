{# The conditions that have a column in `condition_indicators`: all that are studied, or none if over `max_count`. #}
{% macro get_indicator_conditions(max_count=500) %}
    {% set conditions = ref('mltc_trajectories', 'conditions') %}
    {% set query = 'select condition, condition_number from ' ~ conditions ~ ' where is_studied order by 2' %}
    {% set rows = run_query(query).rows if execute and load_relation(conditions) else [] %}
    {{ return(rows if rows | length <= max_count else []) }}
{% endmacro %}


{# A post-hook: YAML cannot describe columns that depend on the study. #}
{% macro describe_condition_columns() %}
    {% for condition in get_indicator_conditions() %}
        comment on column {{ this }}.{{ adapter.quote('has_' ~ condition.condition) }}
        is 'Whether the patient has a first diagnosis of this condition.';
    {% endfor %}
{% endmacro %}
