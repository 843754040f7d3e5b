{# A relation without its database, which is named after the file: a view must work in a renamed warehouse. #}
{% macro omit_database(relation) -%}
    {{ relation.include(database=false) }}
{%- endmacro %}
