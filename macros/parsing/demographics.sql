{# The words and codes by which the NHS data dictionary, CPRD, SAIL and OMOP mark a value as not known. #}
{% macro is_unknown(text) -%}
    lower(coalesce({{ text }}, '-')) in (
        '-', '-1', '0', '99', 'u', 'unk', 'unknown', 'missing', 'na', 'n/a', 'null',
        'not known', 'not stated', 'not specified', 'not recorded'
    )
{%- endmacro %}


{# From `2`, `02`, `Q2` or `1 (most deprived)`. #}
{% macro parse_quintile(text) -%}
    cast(nullif(regexp_extract(lower({{ text }}), '^(quintile ?|q ?|0)?([1-5])([-. (:]+[a-z].*)?$', 2), '') as int)
{%- endmacro %}
