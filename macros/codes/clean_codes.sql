{#
    The macros of this directory are portable between DuckDB and Spark, and `mltc codes` renders them without dbt.
    `regexp_extract` and `translate` agree on both engines; `regexp_replace` and backslashes do not.
#}

{#
    One row per row of `codes` (code_system, code) and code in it: an ICD cell can hold several. `clean_code` is null
    for a placeholder or a code without the shape of its system. A blank cell has no row.
#}
{% macro clean_codes(codes) %}
    {% set separators = "',;|/[]\"' || chr(39)" %}
    select
        code_system,
        code,
        case
            when lower(part) in ('', 'null', 'none', 'na', 'n/a', 'nan', 'blank', 'zzzzz') then null
            when
                code_system in ('read2', 'ctv3')
                and regexp_extract(dotted, '^(.{1,5}|.{5}[0-9][0-9A-Za-z])$', 0) != ''
                and regexp_extract(concept, '^[A-Za-z0-9]+[.]*$', 0) != ''
                then concept
            -- Hospital extracts write the dagger as D and the asterisk as A.
            when
                code_system in ('icd10', 'opcs4')
                and regexp_extract(unmarked, '^[A-Z][0-9]{2}([.]|[.]?[0-9X]{1,4}[AD]?|[AD])?$', 0) != ''
                then regexp_extract(replace(unmarked, '.', ''), '^...([0-9X]*[0-9])?', 0)
            when code_system in ('icd10', 'icd10cm', 'opcs4')
                then nullif(replace(
                    regexp_extract(unmarked, '^([A-Z][0-9][0-9AB]|QA[0-9])[.]?([0-9A-HXYZ]{0,3}[0-9A-Z])?$', 0), '.', ''
                ), '')
            -- An ICD-9 code that was saved as a number has lost its leading zeros.
            when code_system = 'icd9' and regexp_extract(unmarked, '^[0-9]{1,2}[.][0-9]{0,2}$', 0) != ''
                then lpad(split_part(unmarked, '.', 1), 3, '0') || split_part(unmarked, '.', 2)
            when code_system = 'icd9'
                then nullif(replace(
                    regexp_extract(unmarked, '^(([0-9V][0-9]{2}|E[0-9]{3})[.]?[0-9]{0,2})X{0,2}$', 1), '.', ''
                ), '')
            -- An integer code that was saved as a float.
            when
                code_system in ('snomed', 'dmd', 'medcode', 'medcodeid', 'prodcode', 'prodcodeid')
                and regexp_extract(part, '^[0-9]{1,15}[.]0$', 0) != ''
                then split_part(part, '.', 1)
            when code_system = 'condition' then nullif({{ mltc_trajectories.get_name_key('part') }}, '')
            -- CTV3 prefixes a dot to the codes that it took from four-byte Read.
            when code_system not in ('read2', 'ctv3') or (code_system = 'ctv3' and part like '.____') then part
        end as clean_code,
        case when code_system = 'read2' then substr(dotted, 6) else '' end as term_code
    from (
        select
            code_system,
            code,
            part,
            replace(part, ' ', '.') as dotted,
            rpad(replace(part, ' ', '.'), 5, '.') as concept,
            translate(upper(part), '- †‡*+', 'X') as unmarked
        from (
            select
                code_system,
                code,
                {{ 'explode' if target.type == 'spark' else 'unnest' }}(regexp_extract_all(
                    case
                        when code_system not in ('icd10', 'icd10cm', 'icd9', 'opcs4') then trimmed
                        -- A space separates codes only before a category: `G309 D` and `E11 9` are one code.
                        when regexp_extract(trimmed, ' [A-Za-z0-9][0-9][0-9AB]', 0) != ''
                            then translate(trimmed, {{ separators }} || ' ', repeat(chr(10), 9))
                        else translate(trimmed, {{ separators }}, repeat(chr(10), 8))
                    end,
                    '[^' || chr(10) || ']+',
                    0
                )) as part
            from (
                select
                    code_system,
                    code,
                    trim(
                        both {{ mltc_trajectories.get_space_characters() }}
                        from translate(code, chr(9) || chr(10) || chr(13) || chr(160), '    ')
                    ) as trimmed
                from {{ codes }}
            ) as trimmed_codes
        ) as parts
    ) as spellings
{% endmacro %}


{# The characters that DuckDB's `trim` removes by default. #}
{% macro get_space_characters() -%}
    '{{ " \u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000" }}'
{%- endmacro %}


{# A name without its case, spaces or punctuation. Characters 39 and 92 are the quote and the backslash. #}
{% macro get_name_key(name) -%}
    translate(lower({{ name }}), ' !"#%&()*+,-./:;<=>?@[]^_`|~‘’“”–—' || chr(39) || chr(92), '')
{%- endmacro %}
