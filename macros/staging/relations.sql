{# A raw table of the layout's layout.toml. The `input_tables` model creates it, for the current dbt process only. #}
{% macro raw_table(name) -%}
    {%- set inventory = ref('mltc_trajectories', 'input_tables') -%}
    {{- inventory ~ '__' ~ name if target.type == 'spark' else 'mltc_raw.' ~ name -}}
{%- endmacro %}


{# The staging model of the study's layout or, if the layout has none, the calling model's columns with no rows. #}
{% macro staged_table(name) -%}
    {%- set inventory = ref('mltc_trajectories', 'input_tables') -%}
    {%- set layouts = mltc_trajectories.get_staged_tables() -%}
    {%- if not execute -%}
        {%- for models in layouts.values() -%}
            {%- do ref('mltc_trajectories', models.get(name, models.patients)) -%}
        {%- endfor -%}
    {%- endif -%}
    {#- `dbt compile` may run before any build. -#}
    {%- set is_loaded = execute and load_relation(inventory) -%}
    {%- set layout = run_query('select min(layout) from ' ~ inventory)[0][0] if is_loaded else 'standard' -%}
    {%- if name in layouts[layout] -%}
        {{ ref('mltc_trajectories', layouts[layout][name]) }}
    {%- else -%}
        (
            select
                patient_key
                {%- for column in model.columns.values() if column.name != 'patient_key' -%}
                    , cast(null as {{ column.data_type }}) as {{ column.name }}
                {%- endfor %}
            from {{ ref('mltc_trajectories', layouts[layout].patients) }}
            where false
        )
    {%- endif -%}
{%- endmacro %}


{# Enforces the calling model's contract: exactly the columns in its YAML, each cast to its `data_type`. #}
{% macro cast_to_contract() -%}
    {%- for name, column in (model.columns if execute else {}).items() -%}
        {{ 'cast(%s as %s) as ' % (name, column.data_type) if column.data_type }}{{ name }}{{ ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}


{# A pre-hook that makes `input_tables` depend on the host project's models, and passes it their relations. #}
{% macro set_model_relations_variable() %}
    {% set relations = {} %}
    {% for table in var('mltc_trajectories', {}).get('tables', {}).values() if table is mapping %}
        {% for source in [table, table.get('lookup')] if source is mapping and source.get('model') %}
            {% do relations.update({source.model: ref(source.model) | string}) %}
        {% endfor %}
    {% endfor %}
    set variable mltc_model_relations = {{ mltc_trajectories.quote_literal(tojson(relations)) }}
{% endmacro %}
