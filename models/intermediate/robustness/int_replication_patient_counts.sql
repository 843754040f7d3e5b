{% set block_size = 4096 %}

with

loaded as (select * from {{ ref('mltc_trajectories', 'int_replication_trajectories_loaded') }}),

-- Consecutive indices within a stratum keep the bitmaps dense.
patients as (
    select
        patient_number,
        stratum_number,
        cast(row_number() over (order by stratum_number, patient_number) as int) as patient_index
    from {{ ref('mltc_trajectories', 'int_patients_resampled') }}
    where resample = 0
),

populated_strata as (
    select
        stratum,
        stratum_number,
        -- The same normalization as the file reader's.
        regexp_replace(lower(nfc_normalize(stratum)), '\s+', '_', 'g') as normalized_id
    from {{ ref('mltc_trajectories', 'int_strata_numbered') }}
    where stratum_number in (select patients.stratum_number from patients)
),

-- A trajectory without a stratum is searched for in each.
trajectories as (
    select
        loaded.source,
        coalesce(populated_strata.stratum, loaded.stratum, 'all') as stratum,
        populated_strata.stratum_number,
        loaded.conditions,
        list_resize(
            [{% for position in get_trajectory_positions() %}condition_{{ position }}.condition_number, {% endfor %}],
            len(loaded.conditions)
        ) as condition_numbers,
        loaded.n_patients as n_patients_in_source
    from loaded
    left join populated_strata
        on coalesce(loaded.stratum, populated_strata.normalized_id) = populated_strata.normalized_id
    {% for position in get_trajectory_positions() %}
        left join {{ select_conditions_with_death() }} as condition_{{ position }}
            on loaded.conditions[{{ position }}] = condition_{{ position }}.condition and condition_{{ position }}.is_analyzed
    {% endfor %}
),

countable as (
    select
        stratum_number,
        condition_numbers
    from trajectories
    where stratum_number is not null and list_count(condition_numbers) = len(condition_numbers)
),

required_steps as (select stratum_number, {{ unnest_steps('condition_numbers') }} from countable),

-- One bit per patient. A trajectory's followers are the intersection over its steps, so no path is enumerated.
bitmaps as (
    select
        patient_steps.stratum_number,
        patient_steps.from_number,
        patient_steps.to_number,
        patients.patient_index // {{ block_size }} as block,
        bitstring_agg(patients.patient_index % {{ block_size }}, 0, {{ block_size - 1 }}) as bits
    from {{ select_patient_steps('required_steps') }} as patient_steps
    inner join patients on patient_steps.patient_number = patients.patient_number
    group by all
),

counts as (
    select
        countable.stratum_number,
        countable.condition_numbers,
        cast(coalesce(sum(bit_count(
            step_1.bits & step_2.bits
            & if(len(countable.condition_numbers) > 3, step_3.bits, step_1.bits)
            & if(len(countable.condition_numbers) > 4, step_4.bits, step_1.bits)
        )), 0) as bigint) as n_patients
    from countable
    {% for step in get_trajectory_positions()[:-1] %}
        left join bitmaps as step_{{ step }}
            on
                countable.stratum_number = step_{{ step }}.stratum_number
                and countable.condition_numbers[{{ step }}] = step_{{ step }}.from_number
                and countable.condition_numbers[{{ step + 1 }}] = step_{{ step }}.to_number
                {% if not loop.first %}and step_1.block = step_{{ step }}.block{% endif %}
    {% endfor %}
    group by countable.stratum_number, countable.condition_numbers
)

select
    trajectories.*,
    counts.n_patients
from trajectories
left join counts using (stratum_number, condition_numbers)
