{# UK Biobank writes 1902-02-02 for the day of birth, and 1903-03-03 for the year of birth. #}
{% macro resolve_event_date(event_date, birth_date) -%}
    case
        when {{ event_date }} in (date '1902-02-02', date '1903-03-03') then greatest({{ event_date }}, {{ birth_date }})
        else {{ event_date }}
    end
{%- endmacro %}
