{# dbt dispatches to these only when this is the root project, so a host project's own naming rules apply there. #}

{# `results`, not dbt's default `main_results`: analysts' queries name these schemas. #}
{% macro duckdb__generate_schema_name(custom_schema_name, node) -%}
    {{ custom_schema_name or target.schema }}
{%- endmacro %}


{# On Spark every table is in the target's schema, and a prefix separates one run's from the others. #}
{% macro spark__generate_schema_name(custom_schema_name, node) -%}
    {{ target.schema }}
{%- endmacro %}

{% macro spark__generate_alias_name(custom_alias_name, node) -%}
    {{ var('mltc_table_prefix') }}_{{ node.name }}
{%- endmacro %}
