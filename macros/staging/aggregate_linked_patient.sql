{# Aggregates the rows of a spell or appointment to its `patient_key`, and a `problem` unless they name one patient. #}
{% macro aggregate_linked_patient(patient_key) -%}
    {%- set linked = 'case when problem is null then ' ~ patient_key ~ ' end' -%}
    min({{ linked }}) as patient_key,
    case
        when min({{ linked }}) is null then min(problem)
        when min({{ linked }}) != max({{ linked }}) then 'conflicting_rows'
    end as problem
{%- endmacro %}
