{# A product dictionary's BNF codes as code mappings. A cell has up to four, and may have lost leading zeros. #}
{% macro select_bnf_mappings(product_code, bnf_codes) -%}
    select
        '{{ product_code }}' as code_system,
        products.{{ product_code }} as code,
        'bnf' as mapped_code_system,
        lpad(nullif(trim(split_part(products.{{ bnf_codes }}, '/', parts.part_number)), ''), 8, '0') as mapped_code
    from {{ raw_table('product_dictionary') }} as products
    cross join (values (1), (2), (3), (4)) as parts (part_number)
{%- endmacro %}
