{# A post-hook, so that plain `dbt build` also says what the run went without. #}
{% macro log_notes() %}
    {% if execute %}
        {% for row in run_query('select note from ' ~ this ~ ' order by stratum nulls first, note') %}
            {{ log(row.note, info=true) }}
        {% endfor %}
    {% endif %}
{% endmacro %}
