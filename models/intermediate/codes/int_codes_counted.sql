with

code_counts as (
    {% for source, events in get_event_sources().items() %}
        select
            '{{ source }}' as source,
            code_system,
            code,
            problem,
            count(*) as record_count
        from {{ events }}
        group by code_system, code, problem
        {{ 'union all' if not loop.last }}
    {% endfor %}
)

select
    source,
    code_system,
    code,
    problem,
    record_count,
    cast(dense_rank() over (order by source, code_system nulls last, code nulls last) as int) as code_number
from code_counts
