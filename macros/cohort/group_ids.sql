{# The parts that the study stratifies by, joined. The query must hold the settings as `settings`. #}
{% macro build_stratum_id(sex, age_group, other_stratum) -%}
    coalesce(nullif(concat_ws(
        '_',
        case when array_contains(settings.stratify_by, 'sex') then {{ sex }} end,
        case when array_contains(settings.stratify_by, 'age') then nullif({{ age_group }}, 'all_ages') end,
        {{ other_stratum }}
    ), ''), 'all')
{%- endmacro %}


{# The values of the `demographics` columns that the list `setting` names, joined; null if it names none. #}
{% macro build_group_id(setting, custom_values) -%}
    nullif(concat_ws(
        '_',
        case
            when array_contains(settings.{{ setting }}, 'deprivation_quintile')
                then 'deprivation_' || coalesce(cast(demographics.deprivation_quintile as string), 'unknown')
        end,
        case
            when array_contains(settings.{{ setting }}, 'ethnic_group')
                then 'ethnic_group_' || coalesce(demographics.ethnic_group, 'unknown')
        end,
        {{ custom_values }}
    ), '')
{%- endmacro %}
