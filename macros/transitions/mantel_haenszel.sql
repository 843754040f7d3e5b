{#
    The Mantel-Haenszel rate ratio of exposed to reference time, as an aggregate over cells. It gives a struct of
    `estimate`, the Greenland-Robins `log_variance`, and the exposed events `expected` if the rates were equal.
    The estimate is infinite when only exposed time has events, and null when no cell has both kinds of time.
#}
{% macro estimate_rate_ratio(events, days, reference_events, reference_days) -%}
    {%- set share = '(%s) / nullif((%s) + (%s), 0)' | format(days, days, reference_days) %}
    {%- set all_events = '((%s) + (%s))' | format(events, reference_events) %}
    {%- set sums = {} %}
    {%- for name, term in {
        'numerator': '(%s) * (1 - %s)' | format(events, share),
        'denominator': '(%s) * %s' | format(reference_events, share),
        'variance': '%s * %s * (1 - %s)' | format(all_events, share, share),
        'expected': '%s * %s' | format(all_events, share),
    }.items() %}
        {#- Fixed-point sums do not depend on the order of their terms. #}
        {%- do sums.update({name: '(sum(cast(%s * 1e10 as bigint)) / 1e10)' | format(term)}) %}
    {%- endfor -%}
    {
        'estimate': case when {{ sums.variance }} > 0 then {{ sums.numerator }} / {{ sums.denominator }} end,
        'log_variance': {{ sums.variance }} / nullif({{ sums.numerator }} * {{ sums.denominator }}, 0),
        'expected': coalesce({{ sums.expected }}, 0)
    }
{%- endmacro %}


{# The estimate and its 95% interval, as three columns. #}
{% macro select_rate_ratio(ratio, name='rate_ratio') -%}
    {%- set spread = 'exp(' ~ get_z_95() ~ ' * sqrt(' ~ ratio ~ '.log_variance))' -%}
    {{ get_finite_estimate(ratio) }} as {{ name }},
    {{ ratio }}.estimate / {{ spread }} as {{ name }}_low,
    {{ ratio }}.estimate * {{ spread }} as {{ name }}_high
{%- endmacro %}


{% macro get_finite_estimate(ratio) -%}
    case when isfinite({{ ratio }}.estimate) then {{ ratio }}.estimate end
{%- endmacro %}
