{# Spark's side of the dispatched macros. #}

{% macro spark__quote_literal(text) -%}
    '{{ text | replace('\\', '\\\\') | replace("'", "\\'") }}'
{%- endmacro %}


{% macro spark__count_days(earlier, later) -%}
    datediff({{ later }}, {{ earlier }})
{%- endmacro %}
