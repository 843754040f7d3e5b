with

patients as (select * from {{ ref('mltc_trajectories', 'int_patients_selected') }} where not is_comparison),

conditions as (select * from {{ ref('mltc_trajectories', 'conditions') }} where is_studied),

cells as (
    select
        stratum,
        sex,
        count(*) as n_population
    from patients
    group by all
),

diagnosed_cells as (
    select
        patients.stratum,
        patients.sex,
        histories.condition_number,
        count(*) as n_patients,
        count_if(histories.has_earlier_record) as n_with_earlier_record,
        -- With an argument from each table, DuckDB does not pre-aggregate `histories`, which doubles the time.
        count_if(histories.is_incident and histories.diagnosis_date >= patients.entry_date) as n_incident
    from {{ ref('mltc_trajectories', 'int_condition_histories_dated') }} as histories
    inner join patients on histories.patient_number = patients.patient_number
    where histories.diagnosis_date is not null
    group by all
),

populations as (
    select *
    from (values ('cohort', 'all'), ('sex', 'male'), ('sex', 'female')) as fixed (level, population)
    union all
    select
        'stratum' as level,
        stratum as population
    from {{ ref('mltc_trajectories', 'int_strata_numbered') }}
),

counts as (
    select
        populations.level,
        populations.population,
        conditions.condition,
        conditions.name as condition_name,
        conditions.body_system,
        cast(coalesce(sum(cells.n_population), 0) as bigint) as n_population,
        {% for column in ['n_patients', 'n_with_earlier_record', 'n_incident'] %}
            cast(coalesce(sum(diagnosed_cells.{{ column }}), 0) as bigint) as {{ column }},
        {% endfor %}
    from populations
    left join cells
        on
            populations.population
            = case populations.level when 'cohort' then 'all' when 'sex' then cells.sex else cells.stratum end
    cross join conditions
    left join diagnosed_cells
        on
            cells.stratum = diagnosed_cells.stratum
            and cells.sex is not distinct from diagnosed_cells.sex
            and conditions.condition_number = diagnosed_cells.condition_number
    group by all
)

select
    * exclude (n_incident),
    {{ compute_percent('n_patients', 'n_population') }} as percent,
    n_patients - n_incident as n_prevalent,
    n_incident
from counts
