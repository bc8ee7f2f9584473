# Statements, and what BigQuery's reference documentation says that they give. The answers are model-labelled: none was
# recorded from BigQuery. Each case is `sql: answer`. Statements before the last one set it up, and `@` stands for a new
# table that holds (1, 'a') and (2, 'b') as id and v. Every value is compared as its text.
setup:
  - |
    create table d.sales as
    select 1 as id, 'tea' as item, numeric '1200' as yen, timestamp '2025-03-31 15:30:00+00' as sold_at
    union all select 2, 'tea', numeric '80.25', timestamp '2025-04-01 14:59:59+00'
    union all select 3, null, null, timestamp '2025-04-01 15:00:00+00'
  - create table d.shops as select 1 as id, '渋谷' as name, ['x', 'y'] as tags, datetime '2025-04-01 00:30:00' as opened
  - create table d.nothing (id int64, seen datetime, place geography, big bignumeric, info struct<a int64>)
  - create table d.day_0101 as select 1 as id, struct(1 as a) as info, 'gone' as old
  - create table d.day_0102 as select struct('x' as b, 2 as a) as info, 2 as id, [7] as tags
  - create table d.formats as select '%%k' as v, '%k' as hour, '%F' as day
  - create function d.twice(x int64) returns float64 as (x * 2)
  - create view d.priced as select id, cast(yen as string) as text from d.sales

# Google's evaluator answers these.
exact:
  ? select format_date(f, date '2025-01-03'), parse_date((select '%Y' || v from d.formats), '2025%k')
    from unnest(['%F %%k']) as f group by format_date(f, date '2025-01-03')
  : [["2025-01-03 %k", 2025-01-01]]
  ? create table @_x as select 1 as dbt_local_row, 2 as dbt_local_is_kept, 3 as dbt_local_match;
    update @_x set dbt_local_row = 4 where true;
    merge @_x t using (select 5 as dbt_local_source_row) s on dbt_local_row = dbt_local_source_row
    when not matched then insert values (dbt_local_source_row, 6, 7);
    select * from @_x order by 1
  : [[4, 2, 3], [5, 6, 7]]
  ? create schema e1; create table e1.t as select 1 as id; create view e1.v as select 1 as id; drop schema e1 cascade;
    create schema e1; create table e1.t as select 2 as id; select table_name, id from e1.INFORMATION_SCHEMA.TABLES, e1.t
  : [[t, 2]]
  drop schema if exists absent cascade; select 1: [[1]]
  ? grant `roles/bigquery.dataViewer` on table d.sales to "user:a@example.com";
    revoke `roles/bigquery.dataViewer` on schema `local-project`.d from "projectViewer:local-project";
    select grantee from `region-us`.INFORMATION_SCHEMA.OBJECT_PRIVILEGES where object_name = 'd'
  : [["user:dbt-local"]]
  select cast(yen as string) from d.sales where id = 1: [[1200]]
  select text from d.priced order by id: [[1200], [80.25], [null]]
  select sales.id from d.sales where sales.item is null: [[3]]
  select to_json_string(s) from d.day_0101 as s: [['{"id":1,"info":{"a":1},"old":"gone"}']]
  select id, name from d.shops right join d.sales using (id) order by id: [[1, 渋谷], [2, null], [3, null]]
  select tag from d.shops, shops.tags as tag order by tag: [[x], [y]]
  select tea from d.sales pivot (count(*) for item in ('tea')) order by id: [[1], [1], [0]]
  from d.day_0101 |> extend 2 as two |> drop info: [[1, gone, 2]]
  select s.id from `local-project.d.sales` as s where id = 2: [[2]]
  with sales as (select * from `local-project`.`d`.`sales` where id > 1) select count(*) from sales: [[2]]
  select to_hex(md5(concat(id, '-', yen))) = to_hex(md5('1-1200')) from d.sales where id = 1: [[true]]
  select date(sold_at, 'Asia/Tokyo') from d.sales order by id: [[2025-04-01], [2025-04-01], [2025-04-02]]
  select date_trunc(date '2025-04-02', week), extract(dayofweek from date '2025-04-02'): [[2025-03-30, 4]]
  select timestamp_diff(timestamp '2025-01-02 00:10:00', timestamp '2025-01-01 23:50:00', day): [[0]]
  select date_add(date '2025-01-31', interval 1 month), last_day(date '2024-02-03'): [[2025-02-28, 2024-02-29]]
  select datetime '0001-01-01 00:00:00.000001', time '23:59:59.5': [["0001-01-01 00:00:00.000001", "23:59:59.500000"]]
  select timestamp '1969-12-31 23:59:59.75+00': [["1969-12-31 23:59:59.750000+00:00"]]
  select numeric '2' / 3, avg(yen) from d.sales: [[0.666666667, 640.125]]
  select numeric '99999999999999999999999999999.999999999' > 0, bignumeric '-2.5' * 2: [[true, -5]]
  ? select numeric '99999999999999999999999999999.999999999', [struct(bignumeric '-12345678901234567890123456789.000000001' as n)],
    numeric '0', numeric '100'
  : [[99999999999999999999999999999.999999999, "[{'n': Decimal('-12345678901234567890123456789.000000001')}]", 0, 100]]
  select n from (select 1 as n) as n: [["{'n': 1}"]]
  select struct(struct(1 as n) as n) as n: [["{'n': {'n': 1}}"]]
  select as value n from (select 1 as n) as n: [[1]]
  select as struct struct(1 as n) as n: [["{'n': 1}"]]
  create table @_s as select n from (select 1 as n) as n; select t.n.n from @_s as t: [[1]]
  create view @_s as select n from (select 1 as n) as n; select t.n.n from @_s as t: [[1]]
  ? create table @_s (n struct<n int64>); insert @_s select n from (select 1 as n) as n; select t.n.n from @_s as t
  : [[1]]
  ? merge @ t using (select as struct 1 as id, 'z' as v) s on t.id = s.id when matched then update set v = s.v;
    select v from @ order by id
  : [[z], [b]]
  select cast(2.5 as int64), 7 / 2, 1e21, cast('inf' as float64): [[3, 3.5, 1e+21, inf]]
  select cast(1 as integer), cast(2 as bigint), cast('1.5' as decimal): [[1, 2, 1.5]]
  select least(1, null), concat('a', null), 'a' in ('b', null): [[null, null, null]]
  select farm_fingerprint('') is not null, length('𠮷野家'), upper('é'), "it's" || '\x00': [[true, 3, É, "it's\0"]]
  select to_hex(b'\xff\x00'), from_hex('ff00'): [[ff00, "b'\\xff\\x00'"]]
  select json_value(j, '$.a[1]'), j.a from (select json '{"a":[1,2]}' as j): [[2, "[1, 2]"]]
  select [struct(1 as n, ['é'] as s, json '{"k":1}' as j)]: [["[{'n': 1, 's': ['é'], 'j': {'k': 1}}]"]]
  select tag from d.shops as s, s.tags as tag order by 1: [[x], [y]]
  select (select count(*) from s.tags) from d.shops as s: [[2]]
  select array_length(a) from (select cast(null as array<int64>) as a): [[null]]
  select * from (select item, yen from d.sales) pivot (count(*) for item in ('tea')) order by 1: [[null, 0], [80.25, 1], [1200, 1]]
  select id from d.sales qualify rank() over (order by yen desc) = 1: [[1]]
  from d.sales |> where id > 1 |> aggregate count(*): [[2]]
  select 1 as a, 2 as A, 3: [[1, 2, 3]]
  select * from d.nothing: []
  ? create table @_d as select as value array_agg(t order by id desc limit 1)[offset(0)] from @ as t; select v from @_d
  : [[b]]
  create view @_v as select as struct 1 as a, 2 as b; select b, a from @_v: [[2, 1]]
  ? create table @_g as select place from d.nothing;
    select data_type from d.INFORMATION_SCHEMA.COLUMNS where ends_with(table_name, '_g')
  : [[GEOGRAPHY]]
  "insert into @ (v) values ('c'), (default); select * from @ order by 1, 2": [[null, null], [null, c], [1, a], [2, b]]
  insert @ select id, cast(yen as string) from d.sales where id = 1; select v from @ order by 1: [[1200], [a], [b]]
  create or replace table @ (d date, n numeric); insert @ select null, 3; select * from @: [[null, 3]]
  update @ t set t.v = cast(yen as string) from d.sales s where s.id = t.id; select v from @ order by id: [[1200], [80.25]]
  delete @ where id in (select id from d.sales where yen > 100); select * from @: [[2, b]]
  truncate table @; select count(*) from @: [[0]]
  ? merge @ t using d.priced s on t.id = s.id when matched and t.v = 'a' then delete
    when matched then update set v = text when not matched then insert row; select * from @ order by id
  : [[2, 80.25], [3, null]]
  ? merge @ t using (select 9 as id, cast(numeric '5' as string) as v) on false when not matched by source and t.id = 1 then delete
    when not matched then insert (id, v) values (id, v); select * from @ order by id
  : [[2, b], [9, 5]]
  create table @_copy clone @; delete @ where true; select count(*) from @_copy: [[2]]
  ? create table @_b clone @ options (expiration_timestamp = timestamp '2099-01-01'); delete @ where true;
    create or replace table @ copy @_b options (expiration_timestamp = null); select count(*) from @
  : [[2]]
  select session_user() from d.shops: [[dbt-local]]
  alter table @ drop column v, add column w array<int64>; select * from @ order by id: [[1, "[]"], [2, "[]"]]
  alter table @ rename column v to w; select w from @ order by id: [[a], [b]]
  create table @_p partition by date(opened) cluster by id as select * from d.shops; select name from @_p: [[渋谷]]
  create table @_n (p numeric(5, 1)); insert @_n values (numeric '-0.25'), (9999); select * from @_n order by 1: [[-0.3], [9999]]
  create view @_v as select * from @; alter table @ add column w int64; select * from @_v where id = 1: [[1, a, null]]
  create materialized view @_m as select count(*) as n from @; select * from @_m: [[2]]
  ? create table @_c as with c as (select 1 as MixedCase) select * from c;
    select column_name from d.INFORMATION_SCHEMA.COLUMNS where column_name like 'Mix%'
  : [[MixedCase]]
  ? select column_name, data_type from `local-project.d.INFORMATION_SCHEMA.COLUMNS`
    where table_name = 'nothing' and ordinal_position > 2 order by ordinal_position
  : [[place, GEOGRAPHY], [big, BIGNUMERIC], [info, STRUCT<a INT64>]]
  select table_type from `region-us`.INFORMATION_SCHEMA.TABLES where table_name in ('priced', 'sales') order by 1: [[BASE TABLE], [VIEW]]
  select schema_name from `local-project`.INFORMATION_SCHEMA.SCHEMATA where schema_name != 'e1': [[d]]
  select _table_suffix as day, * from `d.day_*` order by 1: [["0101", "{'b': None, 'a': 1}", 1, "[]"], ["0102", "{'b': 'x', 'a': 2}", 2, "[7]"]]
  select e.id from `local-project`.`d`.`day_01*` as e where e._TABLE_SUFFIX > '01': [[2]]
  create view @_v as select id, _table_suffix as day from `d.day_*`; select max(day) from @_v: [["0102"]]
  declare a, b int64 default 2; declare c default a * b; declare e date; set a = a + c; select a, b, c, e: [[6, 2, 4, null]]
  declare id default 9; declare least_id default 3; select id from d.sales where id >= least_id: [[3]]
  declare a array<date>; declare s default struct(1 as n); select a is null, s.n: [[true, 1]]
  declare a date; declare b numeric; set (a, b) = ('2025-01-02', 1.5); select a + 1, b / 3: [[2025-01-03, 0.5]]
  ? declare ids array<int64>; set (ids) = (select as struct array_agg(id) from d.sales where yen > 100);
    delete @ where id in unnest(ids); select * from @
  : [[2, b]]
  declare a, b int64 default 1; set (a, b) = (select as struct id, id from d.nothing); select a, b: [[null, null]]
  declare n default 1; declare id default 7; select text from d.priced order by id limit n: [[1200]]
  ? create temp table t as select id from d.sales; insert t values (9); delete _SESSION.t where id = 1;
    with t as (select id * 2 as id from t) select sum(id) from t
  : [[28]]
  create temp function f(x any type) as (x - x); select f(rand()), f(numeric '1.5'): [[0.0, 0]]
  ? create temp function yen_of(n int64) as ((select yen from d.sales where id = n));
    create temp function text_of(n int64) as (cast(yen_of(n) as string)); select text_of(id) from @ order by id
  : [[1200], [80.25]]
  select d.twice(id), safe.d.twice(9223372036854775807), `local-project.d.twice`(2) from d.shops: [[2.0, null, 4.0]]
  create view @_v as select `local-project`.`d`.`twice`(id) as n from @; select sum(n) from @_v: [[6.0]]
  create temp aggregate function f(x int64, k int64 not aggregate) as (sum(x) * k); select f(id, 2) from d.sales: [[12]]
  create function @(x int64) as (x); create or replace function @(x int64) as (-x); select @(id) from @ order by 1: [[-2], [-1]]
  select count(*) from d.INFORMATION_SCHEMA.TABLES where table_name like 'twice%': [[0]]
  ? create table @_i (id int64) partition by _partitiondate; insert @_i (_partitiontime, id) values ('2025-01-02', 1);
    insert @_i (id) values (2); alter table @_i add column v string; update @_i set v = 'z' where true;
    select *, _partitiondate = if(id = 1, '2025-01-02', current_date()) from @_i order by id
  : [[1, z, true], [2, z, true]]
  ? begin transaction; delete @ where id = 1; insert @ values (3, 'c'); commit transaction;
    begin transaction; truncate table @; rollback; select id from @ order by 1
  : [[2], [3]]
  begin transaction; delete d.sales where id > 1; select count(*) from d.priced; rollback: [[1]]
  ? create temp table kept as select 1 as n; begin transaction; drop table kept; rollback;
    begin transaction; create temp table more as select 2 as n; insert kept select n from more; commit;
    select sum(kept.n + more.n) from kept, more
  : [[7]]
  ? begin begin transaction; delete @ where true; assert false as "it's 駄目"; commit;
    exception when error then rollback; select count(*), @@error.message from @; end
  : [[2, it's 駄目]]
  ? declare n default 2; begin declare m default 5; set n = n + m; end; begin declare m default 'x'; end;
    if n < 7 then select 'less'; elseif null then select 'null'; elseif n = 7 then select 'same'; else select 'more'; end if
  : [[same]]
  if exists (select 1 from d.nothing) then select 1 / 0; else select 2; end if: [[2]]
  assert (select count(*) from d.sales) = 3: []
  ? create row access policy p on @ grant to ('domain:example.com') filter using (v = session_user());
    drop row access policy if exists p on @; drop all row access policies on @; select count(*) from @
  : [[2]]

# The emulator answers these, with the notice.
with_notice:
  select normalize('ﾃﾞｰﾀ１', nfkc), normalize_and_casefold('ＡＢ', nfkc): [[データ1, ab]]
  select approx_count_distinct(text) from d.priced: [[2]]
  select max_by(id, yen), min_by(id, yen) from d.sales: [[1, 2]]
  select session_user(), normalize('a', nfkc): [[dbt-local, a]]
  select safe.parse_date('%F', '2025-01-03'): [[2025-01-03]]
  ? select to_json_string(name), to_json_string(struct(id)), to_json_string(tags), to_json_string(json '{"a":1}'), normalize('a', nfkc) from d.shops
  : [['"渋谷"', '{"id":1}', '["x","y"]', '{"a":1}', a]]
  select contains_substr('Green Tea', 'tea'): [[true]]
  select count(*) from unnest(generate_array(1, 20000)): [[20000]]
  ? select *, normalize(_table_suffix, nfkc) from `d.day_*` as e where id = 2
  : [["{'b': 'x', 'a': 2}", 2, "[7]", "0102"]]
  declare ids default [1, 2]; select approx_count_distinct(id) from d.sales where id in unnest(ids): [[2]]
  select length(repeat('a', 2000000)): [[2000000]]

# BigQuery rejects these. The answer is a part of the message.
invalid:
  select 1 from d.sales left join d.shops: must have an immediately following ON or USING
  select 1 from d.sales with offset: WITH OFFSET can only be used with array scans
  assert cast(null as bool) as 'no rows': no rows
  assert 1: No matching signature
  if 'yes' then select 1; end if: No matching signature
  if true then declare n int64; end if: only at the start
  declare n int64; begin declare n int64; end: redeclaration
  begin declare n int64; end; select n: Unrecognized name
  begin select 1 / 0; exception when error then raise; end: division by zero
  begin select 1 / 0; exception when error then raise using message = 'Sorry, ' || @@error.message; end: Sorry, division
  commit: needs an open transaction
  begin transaction; begin transaction: cannot be nested
  begin transaction; drop table @; commit: what is permanent
  begin transaction; create table @_x as select 1 as n; commit: what is permanent
  create row access policy p on @ filter using (absent = 1): Unrecognized name
  create row access policy p on @ filter using (v): BOOL
  create row access policy p on d.priced filter using (true): is a view
  drop all row access policies on d.absent: Not found
  select 1 from d.sales join d.shops on sold_at >= opened: No matching signature for operator >=
  select 1 from d.nothing where seen < current_timestamp(): No matching signature
  select 1 from d.nothing where place = 'POINT(1 2)': No matching signature
  select 1 from d.priced where text = 1200: No matching signature
  select max_by(id, yen) from d.sales where item = 1: No matching signature
  select 1 as 名前: Syntax error
  select ifnul(1, 2): Function not found
  "select 1;\nselect id,\n  nope from d.sales": "nope [at 3:3]"
  alter table @ drop column id, drop column v: at least one column
  select array_max([1]): Function not found
  select cast(1 as float): Type not found
  select id, count(*) from d.sales: neither grouped nor aggregated
  select yen * 2 as double_yen, double_yen + 1 from d.sales: Unrecognized name
  select 1 from d.shops where tags = ['x']: Equality is not defined
  select json '1' = json '1': Equality is not defined
  select a.n from (select [struct(1 as n)] as a): Cannot access field
  select * from d.absent: Not found
  grant `roles/bigquery.dataViewer` on view d.absent to "user:a@example.com": Not found
  revoke `roles/bigquery.dataViewer` on schema absent from "user:a@example.com": "Not found: Dataset"
  drop schema d: still in use
  drop schema d restrict: still in use
  drop schema D cascade: "Not found: Dataset"
  create schema e2; drop schema e2; create table e2.t as select 1 as id: "Not found: Dataset"
  create schema e3; create table e3.t as select 1 as id; drop schema e3 cascade; select * from e3.t: "Not found: Dataset"
  select * from d.Sales: Not found
  select * from sales: must be qualified
  select [1, null]: null element
  select 9223372036854775807 + id from d.sales: overflow
  select parse_date('%Y%m%d', '20250230'): Out-of-range
  select error('ours') from d.sales: ours
  create table @_x as select id, ID from @: duplicate name
  create view @_x as select id + 1 from @: no name
  create table @_x as select 1 as `a.b`: Invalid field name
  create table @_x partition by v as select * from @: PARTITION BY
  create table @_x partition by sold_at as select * from d.sales: PARTITION BY
  create table @_x cluster by f as select 1.5 as f: CLUSTER BY
  create table @_x (id int64 not null) as select cast(null as int64): Required field id
  create table @_x (p numeric(3, 1)) as select numeric '99.96': overflows
  create table @_x (s string(2)) as select 'abc': too long
  create table @ as select 1 as id: Already Exists
  create or replace table @ partition by d as select current_date() as d: different partitioning
  create view @_v as select v from @; alter table @ drop column v; select * from @_v: failed to parse view
  create view @_v as select 1 as a; create or replace view @_v as select * from @_v; select * from @_v: refers to itself
  update @ set v = 'z': WHERE
  update @ set id = 'z' where true: cannot be assigned
  update @ t set v = item from d.sales where true: at most one source row
  merge @ t using d.sales s on item = 'tea' when matched then update set v = item: at most one source row
  insert @ (id) values (1.5): cannot be inserted
  delete d.priced where true: is a view
  delete `d.day_*` where true: wildcard
  create table `d.day_*` as select 1 as id: Invalid table ID
  select * from `d.absent_*`: does not match any table
  select * from `d.pri*`: Views cannot be queried
  select old from `d.day_*`: Unrecognized name
  select _table_suffix from d.sales: Unrecognized name
  create table @_1 as select 1 as a; create table @_2 as select 'x' as a; select a from `@_*`: Cannot read field a
  select 1; declare n int64: only at the start
  declare n, N int64: redeclaration
  set n = 1: Undeclared variable
  declare n int64 default 1.5: The variable has type
  declare n nothing: Type not found
  declare n default absent: Unrecognized name
  declare n int64; set n = 'a': The variable has type
  declare a, b int64; set (a, b) = (1, 2, 3): The variable has type
  declare a, b int64; set (a, b) = 1: The variable has type
  declare n int64 default (select id from d.sales): More than one element
  declare n default 1; create view @_v as select n: Unrecognized name
  create temp table t as select 1 as id: requires a script
  create temp table d.t as select 1 as id; select 1: cannot have a dataset
  create temp table t as select 1 as id; create view @_v as select * from t: must be qualified
  create temp function f(x int64) as (x): followed by an actual query
  create temp function f(x int64) as (y); select 1: Unrecognized name
  create temp function f(x int64) returns date as (x); select 1: declared to return DATE
  create temp function f(x int64) as (x); select f('1'): No matching signature
  create temp function f(x int64) as (x); create view @_v as select f(1) as n: Function not found
  create temp function f(x int64) as (1 / x); select f(0): division by zero
  create function d.twice(x int64) as (x): Already Exists
  create function @(x int64) as (x); drop function @; drop function @: Not found
  create table @_i partition by _partitiondate as select 1 as id: ingestion time
  create table @_i (id int64) partition by _partitiondate; insert @_i values (1): list of columns
  ? create table @_i (id int64) partition by date(_partitiontime); insert @_i (_partitiontime, id) values ('2025-01-02 09:00:00', 1)
  : start of its partition

# BigQuery runs these, and the local warehouse says that it cannot.
refused:
  - declare n int64 default 1; while n < 3 do set n = n + 1; end while
  - if false then loop break; end loop; end if
  - begin select st_geogpoint(1, 2); exception when error then select 1; end
  - begin select 1 / 0; exception when error then select @@error.stack_trace; end
  - begin transaction; delete d.day_0101 where true; select id from `d.day_*`
  - execute immediate 'select 1'
  - create procedure d.p() begin select 1; end
  - call d.p()
  - create table function d.f(x int64) as select x
  - create temp function f(x float64) returns float64 language js as 'return x'; select f(1)
  - create temp function f(x int64) as (x); select approx_count_distinct(f(id)) from d.sales
  - set @@time_zone = 'Asia/Tokyo'
  - select bignumeric '1e30'
  - select collate('a', 'und:ci') = 'A'
  - create table @_x (n int64 default 1)
  - create view @_x (n) as select 1
  - alter table @ rename to other
  - alter table @ alter column id set data type numeric
  - create external table d.e options (format = 'CSV', uris = ['gs://b/*'])
  - select * from `d.sales$20250401`
  - select d.our_function(id) from d.sales
  - select st_x(st_geogpoint(1, 2))
  - select net.reg_domain('www.example.com')
  - select hll_count.extract(hll_count.init(id)) from d.sales
  - select * from ml.predict(model d.m, table d.sales)
  - select 1 from d.sales where search(item, 'tea')
  - select _partitiontime from d.sales
  - select @@project_id
  - select * from d.sales for system_time as of current_timestamp()
  - select * from `region-us`.INFORMATION_SCHEMA.JOBS
  - select range(date '2025-01-01', null)
  - create search index i on d.sales (all columns)
  - create snapshot table d.kept clone d.sales
  - create reservation `p.region-us.r` options (slot_capacity = 100)
  - export data options (uri = 'gs://b/*.csv', format = 'CSV') as select 1 as id
  - create schema main
  - select format_timestamp('%F %k', current_timestamp())
  - select format_timestamp(hour, timestamp '2025-01-03 09:00:00') from d.formats
  - select safe.parse_date((day), '2025-01-03') from d.formats
  - declare f default '%P'; select format_time(f, time '09:00:00')
  - create temp function f(p string) as (format_time(p, time '09:00:00')); select f('%l')
  - select struct() as s, 1
  - declare s string(2); select s
  - create temp function upper(x string) as (x); select upper('a')
  - select struct(1 as a, 2 as A) as s, 1
  - update d.nothing set info.a = 1 where true
