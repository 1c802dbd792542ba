-- Made-up coverage of a small shop: 3,000 methods, of which a few change in each build, and more tests each time.
insert into raw_data.method_ignore_rules (group_id, app_id, classname_pattern, name_pattern)
values ('demo', 'shop', '/generated/', null), ('demo', 'shop', null, '^(toString|hashCode)$');

create function raw_data.add_sample_build() returns void language plpgsql set search_path = raw_data as $$
declare
    n int := (select count(*) + 1 from builds);
    build text := 'demo:shop:1.' || n;
    instance text := 'instance-' || n;
    session text := 'session-' || n;
    tests int := least(60 + 60 * n, 400);
begin
    create temp table method on commit drop as
    select m, md5(m || '/' || (m + n) / 40) as id, 2 + m * 7 % 11 as probes,
           'com/shop/' || (array['api', 'cart', 'pricing', 'stock', 'generated'])[1 + m / 600] || '/Class' || m / 6 as class,
           (array['handle', 'check', 'find', 'save', 'total', 'toString'])[1 + m % 6] as name
    from generate_series(0, 2999) m;

    insert into builds (id, group_id, app_id, build_version, branch, commit_sha) values (build, 'demo', 'shop', '1.' || n, 'main', md5(build));
    insert into instances (id, build_id, env_id, group_id, app_id) values (instance, build, 'ci', 'demo', 'shop');
    insert into methods (group_id, app_id, method_id, signature, class_name, method_name, method_params, return_type, body_checksum, probes_count)
    select 'demo', 'shop', id, class || ':' || name || '::void', class, name, '', 'void', left(id, 12), probes from method
    on conflict do nothing;
    insert into build_methods (build_id, group_id, app_id, method_id) select build, 'demo', 'shop', id from method;

    insert into test_sessions (id, group_id, test_task_id, started_at) values (session, 'demo', 'unit', localtimestamp);
    insert into test_session_builds (test_session_id, build_id, group_id) values (session, build, 'demo');
    insert into test_definitions (id, group_id, runner, name, path, tags)
    select 'test-' || t, 'demo', 'junit', 'scenario' || t, 'com/shop/Suite' || t / 20, array['unit'] from generate_series(1, tests) t
    on conflict do nothing;
    insert into test_launches (id, group_id, test_definition_id, test_session_id, result, duration)
    select session || '/' || t, 'demo', 'test-' || t, session, case when (t + n) % 37 = 0 then 'FAILED' else 'PASSED' end, 5 + t % 90
    from generate_series(1, tests) t;

    -- Squaring makes tests favour the first packages.
    insert into method_coverage (group_id, app_id, build_id, instance_id, test_session_id, test_id, method_id, probes_count, probes)
    select 'demo', 'shop', build, instance, session, session || '/' || t, id, probes,
           substring((hashint8(t * 3000 + m) & hashint8(m - t) | (1 << 31))::bit(32) for probes)
    from generate_series(1, tests) t cross join generate_series(1, 60) k
    join method on m = floor(3000 * ((hashint8(t * 100 + k) & 1048575) / 1048576.0) ^ 2)::int;
    drop table method;
end $$;
