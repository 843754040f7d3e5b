{# What `results.notes` says about the inputs: faults too small to stop the run, but large enough to move a result. #}
{% macro select_input_notes() -%}
    {%- set input_tables = ref('mltc_trajectories', 'input_tables') -%}
    select source_table || ': it has no rows, so it counts as absent.' as note
    from {{ input_tables }}
    where is_found and record_count = 0

    union all

    select format('{}: {} is blank in every row, so it counts as absent.', source_table, unnest(blank_columns))
    from {{ input_tables }}

    union all

    select format('{}: {:,} of {:,} rows were set aside as {}.', input_table, row_count, read_count, outcome)
    from {{ ref('mltc_trajectories', 'data_quality') }}
    where
        row_count > 0.05 * read_count
        and (outcome = 'unknown_person' or outcome in (select outcome from ({{ select_stop_reasons() }})))
        and outcome not in ('no_code', 'filtered_out')
        and not is_used
        and (input_table, outcome) != ('deaths', 'no_date')

    union all

    select
        format('deaths: {:,} rows have ', row_count) || if(
            outcome = 'undated_death',
            'no date, so those deaths are not counted.',
            'a placeholder date and no cause, so those patients count as alive.'
        )
    from {{ ref('mltc_trajectories', 'int_row_outcomes_counted') }}
    where outcome in ('undated_death', 'placeholder_date')
{%- endmacro %}
