{% macro convert_to_years(days) -%}
    (({{ days }}) / 365.25e0)
{%- endmacro %}


{% macro compute_percent(part, whole) -%}
    (100e0 * ({{ part }}) / nullif({{ whole }}, 0))
{%- endmacro %}


{# Counts rows where `flag` is true. Unlike `count_if`, it returns null when every flag is null. #}
{% macro count_known(flag) -%}
    cast(sum(cast({{ flag }} as int)) as bigint)
{%- endmacro %}


{# The sample SD of integers, from exact sums. The last digits of `stddev` depend on row order. #}
{% macro compute_exact_sd(value) -%}
    {{ compute_sd_from_sums(
        'count(' ~ value ~ ')', 'sum(' ~ value ~ ')', 'sum(cast(' ~ value ~ ' as bigint) * (' ~ value ~ '))'
    ) }}
{%- endmacro %}


{% macro compute_sd_from_sums(row_count, total, sum_of_squares) -%}
    sqrt(
        ({{ row_count }} * {{ sum_of_squares }} - {{ total }} * {{ total }})
        / nullif({{ row_count }} * ({{ row_count }} - 1), 0)
    )
{%- endmacro %}


{# A sum of fractions that does not depend on the order of its terms. #}
{% macro compute_exact_sum(value) -%}
    cast(sum(cast({{ value }} as decimal(18, 10))) as double)
{%- endmacro %}


{# One end of Wilson's 95% interval for a percentage. `side` is -1 or 1. #}
{% macro compute_percent_limit(part, whole, side) -%}
    case when {{ part }} is not null and {{ whole }} > 0 then greatest(0, least(100,
        100 * (
            {{ part }} + {{ get_z_95() }} ** 2 / 2 + {{ side }} * {{ get_z_95() }}
            * sqrt(({{ part }}) * (1 - ({{ part }}) / ({{ whole }})) + {{ get_z_95() }} ** 2 / 4)
        ) / ({{ whole }} + {{ get_z_95() }} ** 2)
    )) end
{%- endmacro %}


{# One end of Byar's 95% interval for a rate per 100 person-years. `side` is -1 or 1. #}
{% macro compute_rate_limit(events, person_years, side) -%}
    {%- set count = '(' ~ events ~ (' + 1)' if side > 0 else ')') -%}
    {{ compute_percent(
        'case when ' ~ count ~ ' = 0 then 0 else ' ~ count ~ ' * (1 - 1 / (9 * ' ~ count ~ ') + '
        ~ side ~ ' * ' ~ get_z_95() ~ ' / (3 * sqrt(' ~ count ~ '))) ** 3 end',
        person_years
    ) }}
{%- endmacro %}


{% macro get_z_95() -%}
    1.959963984540054e0
{%- endmacro %}


{# A death rate and its 95% interval, as three columns. #}
{% macro select_mortality_columns(deaths, person_years) -%}
    {{ compute_percent(deaths, person_years) }} as mortality_rate,
    {{ compute_rate_limit(deaths, person_years, -1) }} as mortality_rate_low,
    {{ compute_rate_limit(deaths, person_years, 1) }} as mortality_rate_high
{%- endmacro %}
