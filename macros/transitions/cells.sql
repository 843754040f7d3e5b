{#
    A cell is identified by one integer, `cell_key`, which groups several times faster than its nine fields would.
    Each field has this (offset, width) in bits. A coarser cell has zeros in the fields that it leaves out.
#}
{% macro get_cell_fields() -%}
    {{ return({
        'count_band': (0, 6),
        'calendar_period': (6, 11),
        'age_band': (17, 6),
        'covariate_number': (23, 16),
        'sex_number': (39, 2),
        'level_number': (41, 2),
        'stratum_number': (43, 8),
        'is_comparison': (51, 1),
        'resample': (52, 10),
    }) }}
{%- endmacro %}


{% macro pack_cell(values) -%}
    {%- for name, value in values.items() -%}
        cast({{ value }} as bigint) * {{ 2 ** get_cell_fields()[name][0] }}{{ ' + ' if not loop.last }}
    {%- endfor %}
{%- endmacro %}


{% macro unpack_cell(name, cell_key='cell_key') -%}
    {%- set offset, width = get_cell_fields()[name] -%}
    cast(({{ cell_key }} >> {{ offset }}) & {{ 2 ** width - 1 }} as smallint)
{%- endmacro %}


{% macro clear_cell_fields(names, cell_key='cell_key') -%}
    {%- set masks = [] %}
    {%- for name in names %}
        {%- set offset, width = get_cell_fields()[name] %}
        {%- do masks.append((2 ** width - 1) * 2 ** offset) %}
    {%- endfor -%}
    ({{ cell_key }} & {{ -1 - masks | sum }})
{%- endmacro %}


{# Each level, with the fields that it drops from the one before. Totals are by sex, for single-sex conditions. #}
{% macro get_cell_levels() -%}
    {{ return({'full': [], 'age_sex': ['count_band'], 'sex': ['calendar_period', 'age_band', 'covariate_number']}) }}
{%- endmacro %}


{% macro is_at_level(name, cell_key='cell_key') -%}
    {{ unpack_cell('level_number', cell_key) }} = {{ (get_cell_levels() | list).index(name) }}
{%- endmacro %}


{# 0 is the pooled cohort, and -1 the comparison group. #}
{% macro unpack_stratum_number(cell_key='cell_key') -%}
    {{ unpack_cell('stratum_number', cell_key) }} - {{ unpack_cell('is_comparison', cell_key) }}
{%- endmacro %}


{# Adds coarser levels and the pooled stratum to a query that has one row per `cell_key` and `keys`. #}
{% macro roll_up_cells(query, keys, columns, has_coarser_levels=true) -%}
    {%- set levels = get_cell_levels() if has_coarser_levels else {'full': []} %}
    {%- set keys_and_sums -%}
        {% for key in keys %}{{ key }}, {% endfor %}{% for column in columns %}sum({{ column }}) as {{ column }}, {% endfor %}
    {%- endset -%}
    with
    {% for name, dropped_fields in levels.items() %}
        {{ name }}_cells as materialized (
            {%- if loop.first %}
                {{ query }}
            {%- else %}
                select
                    {{ clear_cell_fields(dropped_fields) }} + {{ pack_cell({'level_number': 1}) }} as cell_key,
                    {{ keys_and_sums }}
                from {{ loop.previtem[0] }}_cells
                -- A resample needs only the full level.
                where {{ unpack_cell('resample') }} = 0
                group by all
            {%- endif %}
        ),
    {% endfor %}
    stratum_cells as not materialized (
        {% for name in levels %}from {{ name }}_cells {{ 'union all by name ' if not loop.last }}{% endfor %}
    )
    from stratum_cells
    union all by name
    select {{ clear_cell_fields(['stratum_number']) }} as cell_key, {{ keys_and_sums }}
    from stratum_cells
    where {{ unpack_cell('stratum_number') }} > 0
    group by all
{%- endmacro %}
