with

losses as (
    select
        eid,
        min(p191) as lost_date
    from {{ raw_table('patients') }}
    group by eid
)

select
    registrations.eid as patient_key,
    registrations.reg_date as start_date,
    least(registrations.deduct_date, losses.lost_date) as end_date,
    coalesce(
        registrations.problem,
        registrations.reg_date_problem,
        registrations.deduct_date_problem,
        case when losses.lost_date < registrations.reg_date then 'after_loss_to_follow_up' end
    ) as problem
from {{ raw_table('registrations') }} as registrations
left join losses on registrations.eid = losses.eid
