{#
    Drops a table and creates it again. The adapter's materialization builds under a temporary name, renames twice
    and queries the catalog for keys and columns, which takes longer than most of these models do.
    dbt uses this one only when this is the root project. No transaction is opened, so hooks run in the order given.
#}
{% materialization table, adapter='duckdb', supported_languages=['sql', 'python'] %}
    {% set relation = this.incorporate(type='table') %}
    {% set existing_relation = load_cached_relation(relation) %}

    {% do execute_hooks(pre_hooks) if pre_hooks %}
    {% do adapter.drop_relation(existing_relation) if existing_relation %}
    {% call statement('main', language=model.language, auto_begin=false) -%}
        {{ create_table_as(false, relation, compiled_code, model.language) }}
    {%- endcall %}

    {% do create_indexes(relation) if config.get('indexes') %}
    {% do apply_grants(relation, config.get('grants'), should_revoke=false) if config.get('grants') %}
    {% if config.persist_relation_docs() or config.persist_column_docs() %}
        {% call statement('comments', auto_begin=false) %}
            comment on table {{ relation }} is '{{ model.description | trim | replace("'", "''") }}';
            {% for column in model.columns.values() %}
                comment on column {{ relation }}.{{ adapter.quote(column.name) }}
                is '{{ column.description | trim | replace("'", "''") }}';
            {% endfor %}
        {% endcall %}
    {% endif %}

    {% do execute_hooks(post_hooks) if post_hooks %}
    {{ return({'relations': [relation]}) }}
{% endmaterialization %}


{% macro execute_hooks(hooks) %}
    {% for hook in hooks %}
        {% set statements = render(hook.sql) | trim %}
        {% do run_query(statements) if statements %}
    {% endfor %}
{% endmacro %}
