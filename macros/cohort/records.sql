{# The staged event tables. Each is scanned apart, which is cheaper than comparing a source on every row. #}
{% macro get_event_sources() %}
    {{ return({
        'gp_events': ref('mltc_trajectories', 'input_layer__gp_events'),
        'hospital_diagnoses': ref('mltc_trajectories', 'input_layer__hospital_diagnoses'),
        'condition_events': ref('mltc_trajectories', 'input_layer__condition_events'),
    }) }}
{% endmacro %}


{# Whether a record with a matched code is used. An undated record of a flag or of the cohort's list is history. #}
{% macro is_usable_record(records, codes) -%}
    ({{ records }}.problem is null or ({{ records }}.problem = 'no_date' and {{ codes }}.counts_before_entry))
{%- endmacro %}
