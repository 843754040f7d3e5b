{# For each layout, the staging model of each input-layer table that it has. #}
{% macro get_staged_tables() %}
    {% set core = ['patients', 'gp_events', 'registrations'] %}
    {% set outcomes = ['hospital_stays', 'deaths'] %}
    {% set linked = outcomes + ['hospital_diagnoses', 'residences', 'ethnicities'] %}
    {# By layout, then by the directory that holds the models. #}
    {% set tables = {
        'standard': {'standard': core + outcomes + ['hospital_diagnoses', 'condition_events']},
        'sail': {'sail': core + linked},
        'omop': {'omop': core + outcomes + ['code_mappings']},
        'cprd_aurum': {'cprd_aurum': ['gp_events', 'code_mappings'], 'cprd': ['patients', 'registrations'] + linked},
        'cprd_gold': {'cprd_gold': ['gp_events', 'code_mappings'], 'cprd': ['patients', 'registrations'] + linked},
        'uk_biobank': {'uk_biobank': core + outcomes + ['hospital_diagnoses']},
    } %}
    {% set models = {} %}
    {% for layout, directories in tables.items() %}
        {% do models.update({layout: {}}) %}
        {% for directory, names in directories.items() %}
            {% for name in names %}
                {% do models[layout].update({name: 'stg_' ~ directory ~ '__' ~ name}) %}
            {% endfor %}
        {% endfor %}
    {% endfor %}
    {{ return(models) }}
{% endmacro %}
