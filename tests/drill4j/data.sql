-- A small raw_data with the odd cases: two groups, three builds of each app on days 30, 20 and 10 before today, blank
-- and null environments, tests with no, one and two tags, every result, and coverage from outside any test.
set search_path = raw_data;

create temp table app as select * from (values ('shop', 'orders'), ('shop', 'cart'), ('bank', 'orders')) a(g, a);
create temp table build as
select g, a, n, concat_ws(':', g, a, n) as id, current_date - 40 + 10 * n + time '23:50' as at from app, generate_series(1, 3) n;
create temp table method as
select g, a, m, concat_ws('/', g, a, m) as id, m % 13 + sign(m % 13)::int as probes,
       'com/x/' || (array['api', 'core', 'generated'])[1 + m % 3] || '/C' || m / 4 as class,
       (array['toString', 'run', 'größe', 'find'])[1 + m % 4] as name
from app, generate_series(1, 24) m;

insert into method_ignore_rules (group_id, app_id, classname_pattern, name_pattern)
values ('shop', 'orders', '/generated/', '(?i)^TOSTRING$'), ('bank', 'orders', '\yC(?=[12]$)', null);

insert into builds (id, group_id, app_id, build_version, commit_sha, branch, commit_message, committed_at, created_at, updated_at)
select id, g, a, n, md5(id), (array['main', null, 'it''s'])[n], E'Line one\n"two"', at - interval '1 day', at, at from build;
insert into instances (id, group_id, app_id, build_id, env_id, created_at)
select id || '/' || i, g, a, id, (array['ci', '', null])[i], at from build, generate_series(1, 3) i;
insert into methods
select g, a, id, class || ':' || name || ':int:void', class, name, 'int', 'void', md5(id), probes, current_date - 30, current_date - 30
from method;
insert into build_methods (group_id, app_id, build_id, method_id, created_at)
select g, a, b.id, m.id, at from build b join method m using (g, a) where m <= 21 + n;

insert into test_sessions (id, group_id, test_task_id, started_at, created_by, created_at)
select distinct g || '-session-' || n, g, (array['unit', '', null])[n], at, 'ci', at from build;
insert into test_session_builds (group_id, test_session_id, build_id, created_at) select g, g || '-session-' || n, id, at from build;
insert into test_definitions (id, group_id, runner, name, path, tags, metadata, created_at, updated_at)
select g || '-test-' || t, g, 'junit', 'test' || t, 'Suite', (array['{smoke}', '{smoke,slow}', '{}', null])[1 + t % 4]::varchar[],
       case when t > 1 then '{"b": 1,  "a": [null]}'::json end, current_date - 30, current_date - 20
from (select distinct g from app) groups, generate_series(1, 7) t;
insert into test_launches (id, group_id, test_definition_id, test_session_id, result, duration, created_at)
select distinct concat_ws('-', g, 'launch', n, t), g, g || '-test-' || t, g || '-session-' || n,
       (array['PASSED', 'FAILED', 'PASSED', 'ERROR', 'SKIPPED', 'SMART_SKIPPED', null])[1 + (t + n) % 7], nullif(t, 2), at
from build, generate_series(1, 7) t;

-- Test 8 stands for traffic within a session, and 9 for traffic outside any. The later ones run past midnight.
insert into method_coverage (group_id, app_id, build_id, instance_id, method_id, test_id, test_session_id, probes, probes_count, created_at)
select g, a, b.id, b.id || '/' || 1 + (m + t) % 3, m.id, case when t <= 7 then concat_ws('-', g, 'launch', n, t) end,
       case when t <= 8 then g || '-session-' || n end,
       substring((hashint4(m * 100 + t * 10 + n) & hashint4(m + t) | 1 << 31)::bit(32) for probes), probes, at + t * interval '2 minutes'
from build b join method m using (g, a), generate_series(1, 9) t
where probes > 0 and m <= 21 + n and (m * t + n) % 3 > 0
order by 10, 1, 2, 5;
