-- One row per concept, so that a repeated row cannot multiply records. Concept 0 means "no matching concept".
select
    concept_id,
    min(vocabulary_id) as code_system,
    min(concept_code) as concept_code,
    min(concept_name) as concept_name
from {{ raw_table('concepts') }}
where concept_id > 0
group by concept_id
