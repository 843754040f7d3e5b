{% for table, code in [
    ('clinical_events', 'medcode'), ('referrals', 'medcode'), ('tests', 'medcode'), ('therapies', 'prodcode')
] %}
    select
        patid as patient_key,
        eventdate as event_date,
        '{{ code }}' as code_system,
        -- Code 0 means no code, and a `label` has no leading zeros.
        nullif({{ code }}, '') as code,
        coalesce(problem, eventdate_problem) as problem
    from {{ raw_table(table) }}
    {{ 'union all' if not loop.last }}
{% endfor %}
