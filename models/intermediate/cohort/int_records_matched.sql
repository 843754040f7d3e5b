with

codes as (select * from {{ ref('mltc_trajectories', 'int_codes_matched') }}),

follow_up as (select * from {{ ref('mltc_trajectories', 'int_follow_up_bounded') }}),

records as (
    {% for source, events in get_event_sources().items() %}
        select
            events.patient_key,
            codes.code_number,
            case when events.problem is null then events.event_date else {{ get_history_date() }} end as event_date
        from {{ events }} as events
        inner join codes
            on
                codes.source = '{{ source }}'
                and events.code = codes.code
                -- With the code as its only key, the join filters the scan itself.
                and (events.code_system = codes.code_system) is true
        where {{ is_usable_record('events', 'codes') }}
        {{ 'union all' if not loop.last }}
    {% endfor %}
)

select
    follow_up.patient_number,
    records.code_number,
    {{ resolve_event_date('records.event_date', 'follow_up.birth_date') }} as event_date
from records
left join follow_up on records.patient_key = follow_up.patient_key
