{% macro count_days(earlier, later) -%}
    {{ return(adapter.dispatch('count_days', 'mltc_trajectories')(earlier, later)) }}
{%- endmacro %}

{% macro default__count_days(earlier, later) -%}
    cast({{ later }} - {{ earlier }} as int)
{%- endmacro %}
