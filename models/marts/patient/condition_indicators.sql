{% set conditions = get_indicator_conditions() %}

with

patients as (select * from {{ omit_database(ref('mltc_trajectories', 'int_patients_selected')) }}),

indicators as (
    select
        {% for condition in conditions %}
            bool_or(condition_number = {{ condition.condition_number }}) as has_{{ condition.condition_number }},
        {% endfor %}
        patient_number
    from {{ omit_database(ref('mltc_trajectories', 'int_condition_histories_dated')) }}
    where diagnosis_date is not null
    group by patient_number
)

select
    patients.patient_id,
    patients.stratum,
    {% for condition in conditions %}
        coalesce(indicators.has_{{ condition.condition_number }}, false)
            as {{ adapter.quote('has_' ~ condition.condition) }},
    {% endfor %}
from patients
left join indicators on patients.patient_number = indicators.patient_number
where not patients.is_comparison
