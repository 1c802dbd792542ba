//! The preset on each kind of database that it meets, and as a project extends it.

use super::{Drill, NONE};

const PER_TEST: &str = "build_method_test_definition_coverage";

#[test]
fn fills_all_twelve_tables_and_alters_none() {
    let drill = Drill::made();
    drill.db.execute(
        "create table public.ddl (object text);
         create view metrics.builds_with_statistics as table metrics.builds;
         create function public.note() returns event_trigger language plpgsql as $$ begin
             insert into public.ddl select object_identity from pg_event_trigger_ddl_commands()
             where schema_name in ('raw_data', 'metrics');
         end $$;
         create event trigger note on ddl_command_end execute function public.note()",
    );
    let preset = |command: &[&str]| drill.project.millrace(&[command, &["--preset", "drill4j"]].concat()).success();
    preset(&["check"]).says("ready to run").never_says("at most once");
    preset(&["run"]);
    drill.assert_right();

    let again = preset(&["run", "--json"]).json();
    assert!(again["runs"].as_array().unwrap().iter().all(|run| run["rows_read"] == 0), "{again}");
    preset(&["verify"]);
    preset(&["run", "--reset"]);
    assert_eq!(drill.differences(), NONE);
    assert_eq!(drill.db.rows("table public.ddl"), NONE);
    drill.raw("create index on builds (branch)");
    assert_eq!(drill.count("public.ddl"), 1, "the trigger must be able to notice");
}

#[test]
fn reads_the_raw_data_of_older_versions() {
    const OF_0_10_2: &str = "
        alter table builds drop validation_status, drop methods_count, drop methods_checksum, drop finalized_at,
            drop validated_at, drop agent_version, drop agent_env, drop agent_params;
        alter table instances drop last_heartbeat_at, drop status, drop agent_version, drop agent_env, drop agent_params;
        update method_coverage set build_id = null;";
    const OF_0_10_0: &str = "update method_coverage
        set test_id = coalesce(test_id, 'TEST_CONTEXT_NONE'), test_session_id = coalesce(test_session_id, 'GLOBAL')";
    for version in [OF_0_10_2.to_owned(), format!("{OF_0_10_2}{OF_0_10_0}")] {
        let drill = Drill::made();
        // It is fresh, so it would still be waiting if `GLOBAL` were taken for a session.
        drill.cover("").expect().raw(&version).run();
        assert_eq!(drill.differences(), NONE, "{version}");
    }
}

#[test]
fn creates_the_tables_in_an_empty_database() {
    const SHAPE: &str =
        "select table_name, column_name, replace(udt_name, 'varchar', 'text') from information_schema.columns
                         where table_schema = 'metrics' order by table_name, ordinal_position";
    let drill = Drill::made();
    let drill4js = drill.db.rows(SHAPE);
    drill.db.execute("drop schema metrics cascade");
    drill.run();
    assert_eq!(drill.db.rows(SHAPE), drill4js);
    drill.cover("").cover(r#""instance_id": "shop:orders:1/2""#).cover(r#""instance_id": "shop:orders:1/3""#).run();
    drill.assert_right();
}

#[test]
fn metrics_may_be_in_another_database() {
    let (raw, metrics) = (Drill::made(), Drill::made());
    metrics.expect().db.execute("drop schema raw_data, metrics cascade");
    raw.db.execute("drop schema metrics cascade");
    let project = raw.project.unset("DATABASE_URL").env("DRILL_DB_HOST", "127.0.0.1");
    project.env("DRILL_DB_PORT", raw.db.port().to_string()).env("DRILL_DB_NAME", raw.db.name());
    project.env("DRILL_METRICS_DB_NAME", metrics.db.name());
    raw.run();
    assert_eq!(metrics.differences(), NONE);
    assert_eq!(raw.count("pg_namespace where nspname in ('metrics', 'millrace')"), 0);
}

#[test]
fn takes_over_what_drill4js_job_has_filled() {
    let drill = Drill::made();
    drill.expect().db.execute(
        "do $$ declare t text; begin
             for t in select tablename from pg_tables where schemaname = 'expected' loop
                 execute format('insert into metrics.%1$I select * from expected.%1$I r order by hashtext(r::text)
                                 offset (select count(*) / 4 + 1 from expected.%1$I)', t);
             end loop;
         end $$;
         set search_path = metrics;
         update build_method_coverage set created_at_day = updated_at_day + interval '1 day', probes = probes & (probes >> 1);
         update build_method_test_session_coverage set updated_at_day = created_at_day - interval '1 day';
         update test_to_code_mapping set updated_at_day = created_at_day;
         update test_session_builds set created_at_day = created_at_day + interval '1 day';
         update methods set created_at_day = created_at_day + interval '1 day';
         update builds set app_env_ids = null, version_id = 'cut';
         insert into method_daily_coverage (group_id, app_id, method_id, created_at_day, probes)
         values ('shop', 'orders', 'raw rows expired', '2001-01-01', '1')",
    );
    assert_eq!(drill.differences().len(), 12);
    drill.run();
    let history =
        drill.db.rows("delete from metrics.method_daily_coverage where created_at_day < '2002-01-01' returning probes");
    assert_eq!(history, ["1"]);
    assert_eq!(drill.differences(), NONE);
}

#[test]
fn the_per_test_table_can_be_left_out_and_catch_up_later() {
    let drill = Drill::made();
    let lacks_only_it = || {
        let rows = drill.expect().count(&format!("expected.{PER_TEST}"));
        assert_eq!(drill.differences(), [format!("{PER_TEST}|{rows}|{rows}|0")]);
    };
    drill.project.millrace(&["run", "--skip", "per_test_coverage"]).success();
    lacks_only_it();
    drill.extend("[pipelines.per_test_coverage]\nenabled = false").cover(r#""test_id": "shop-launch-1-1""#).run();
    lacks_only_it();
    drill.extend("").run();
    assert_eq!(drill.differences(), NONE);
}

#[test]
fn a_project_adds_its_own_ignore_plugin() {
    let drill = Drill::made();
    drill.project.write("mine.wasm", include_bytes!("../../plugins/dist/ignore-rules.wasm"));
    drill.extend(
        r#"plugins.mine = "mine.wasm"
           [[steps.ignore]]
           plugin = "mine"
           with.rules = [{ column = "signature", matches = ":find:" }]"#,
    );
    drill.run();
    assert_eq!(drill.expect().differences().len(), 7, "every table of methods and coverage lacks some rows");
    drill.raw("insert into method_ignore_rules (group_id, app_id, name_pattern) select distinct group_id, app_id, '^find$' from builds");
    drill.assert_right();
}

#[test]
fn coverage_waits_for_its_session_for_a_bounded_time() {
    let drill = Drill::made();
    let today = "metrics.build_method_coverage where updated_at_day >= current_date - 1";
    drill
        .cover(r#""test_session_id": "late""#)
        .cover(r#""test_session_id": "never", "method_id": "shop/orders/3", "probes": "0001""#);
    drill.run();
    assert_eq!(drill.count(today), 0);
    drill.raw("insert into test_sessions (id, group_id, test_task_id) values ('late', 'shop', 'manual')").run();
    assert_eq!(drill.db.rows(&format!("select test_task_id from {today}")), ["manual"]);

    drill.project.env("MILLRACE_DRILL4J_SESSION_WAIT", "3s");
    drill.cover(r#""test_session_id": "never", "method_id": "shop/orders/6", "probes": "0000001""#).run();
    drill.db.wait_until("select localtimestamp > max(created_at) + interval '3s' from raw_data.method_coverage");
    drill.run();
    assert_eq!(drill.count(&format!("{today} and method_id = 'shop/orders/6' and test_task_id is null")), 1);
}
