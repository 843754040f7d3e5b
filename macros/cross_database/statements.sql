{# An operation that runs SQL through dbt's own connection. The `mltc` command reads the rows from the logged JSON. #}
{% macro execute_statements(statements) %}
    {% for sql in statements %}
        {% set rows = [] %}
        {% for row in run_query(sql) or [] %}
            {% do rows.append(row.values() | map('string') | list) %}
        {% endfor %}
        {% do log('mltc_rows=' ~ tojson(rows)) %}
    {% endfor %}
{% endmacro %}


{# Each model has its own connection, and Spark takes one statement at a time. #}
{% macro spark__create_table_as(temporary, relation, compiled_code, language='sql') %}
    {% for setting in var('mltc_spark_session') %}
        {% do run_query(setting) %}
    {% endfor %}
    create table {{ relation }} using parquet as {{ compiled_code }}
{% endmacro %}
