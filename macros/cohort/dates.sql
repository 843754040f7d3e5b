{# A date before any birth, even with the longest washout added. Spark refuses to write dates before 1582. #}
{% macro get_history_date() -%}
    date '1600-01-01'
{%- endmacro %}


{# A 29 February birthday is 1 March in other years. #}
{% macro count_completed_years(birth_date, on_date) -%}
    (
        year({{ on_date }}) - year({{ birth_date }})
        - if(
            month({{ on_date }}) * 100 + day({{ on_date }}) < month({{ birth_date }}) * 100 + day({{ birth_date }}), 1, 0
        )
    )
{%- endmacro %}


{#
    The rows of `intervals`, each with the `period_start_date` of the run of intervals that overlap or are at most
    `max_gap_days` apart. (`patient_key`, `start_date`) must be unique, so that both windows have one order.
#}
{% macro select_merged_intervals(intervals, start_date, end_date, max_gap_days) -%}
    select
        *,
        max(if({{ start_date }} <= previous_end_date + {{ max_gap_days }}, null, {{ start_date }}))
            over (partition by patient_key order by {{ start_date }} rows unbounded preceding) as period_start_date
    from (
        select
            *,
            max({{ end_date }}) over (
                partition by patient_key order by {{ start_date }} rows between unbounded preceding and 1 preceding
            ) as previous_end_date
        from {{ intervals }}
    ) as ordered_intervals
{%- endmacro %}


{#
    The first day on which a diagnosis is incident. What is recorded with the first cohort record, by the same code or
    admission, was present at entry. A patient who exits on that day keeps it, so that their death counts.
#}
{% macro get_incidence_start_date(prefix) -%}
    {{ prefix }}entry_date
    + cast({{ prefix }}eligible_date < {{ prefix }}entry_date and {{ prefix }}entry_date < {{ prefix }}exit_date as int)
{%- endmacro %}
