{#- For kit/tests/macros: the rows that only one of two CTEs holds. -#}
{% macro _cdb_differing_rows(actual, expected) -%}
select 'unexpected' as difference, * from (select * from {{ actual }} except distinct select * from {{ expected }})
union all
select 'missing' as difference, * from (select * from {{ expected }} except distinct select * from {{ actual }})
{%- endmacro %}
