{# A pre-hook that passes dbt's arguments to the `settings` model, which as a Python model has no Jinja context. #}
{% macro set_invocation_variable() %}
    {% set invocation = {
        'project_dir': invocation_args_dict.project_dir | string,
        'command': invocation_args_dict.invocation_command,
        'vars': invocation_args_dict.get('vars', {}),
    } %}
    set variable mltc_invocation = {{ mltc_trajectories.quote_literal(toyaml(invocation)) }}
{% endmacro %}


{% macro quote_literal(text) -%}
    {{ adapter.dispatch('quote_literal', 'mltc_trajectories')(text) }}
{%- endmacro %}

{% macro default__quote_literal(text) -%}
    '{{ text | replace("'", "''") }}'
{%- endmacro %}


{#
    A post-hook that fails the build if the model has `problem` rows. A row's `error_code` column, if it has one,
    overrides `default_error_code`. The `mltc` command reads the errors from the logged JSON.
#}
{% macro raise_validation_errors(default_error_code) %}
    {% if execute and 'problem' in run_query('select * from ' ~ this ~ ' limit 0').column_names %}
        {% set errors, lines = [], [] %}
        {% for row in run_query('select * from ' ~ this ~ ' order by problem') %}
            {% do errors.append([row.get('error_code') or default_error_code, row.problem]) %}
            {% do lines.append('- [' ~ errors[-1][0] ~ '] ' ~ row.problem) %}
        {% endfor %}
        {% if errors %}
            {% do log('mltc_validation_errors=' ~ tojson(errors)) %}
            {% do exceptions.raise_compiler_error('The study cannot run:\n' ~ lines | join('\n')) %}
        {% endif %}
    {% endif %}
{% endmacro %}
