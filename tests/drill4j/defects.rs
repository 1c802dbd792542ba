//! Where Drill4J's own job loses or misreports data, as listed in `docs/drill4j.md`.

use super::{Drill, coverage};

#[test]
fn a_full_page_may_share_one_timestamp() {
    let drill = Drill::made();
    for table in ["method_coverage", "build_methods", "test_launches"] {
        drill.raw(&format!("update {table} set created_at = current_date - 1"));
    }
    drill.project.env("DRILL_ETL_EXTRACTION_LIMIT", "200");
    assert!(drill.count("raw_data.build_methods") > 200);
    drill.run();
    drill.assert_right();
}

#[test]
fn a_page_of_orphans_does_not_end_the_read() {
    let drill = Drill::made();
    drill.raw("update method_coverage set instance_id = 'unknown' where id <= 410 or id % 100 = 0");
    drill.project.env("DRILL_ETL_EXTRACTION_LIMIT", "400");
    drill.run();
    drill.assert_right();
}

#[test]
fn a_row_that_commits_after_a_run_is_read() {
    let drill = Drill::made();
    drill.extend("tuning.writer_wait = \"100ms\"").run();
    let slow = drill.db.session();
    let launch = |id| {
        format!(
            "insert into raw_data.test_launches (id, group_id) values ('{id}', 'shop');
             insert into raw_data.builds (id, group_id, app_id) values ('shop:orders:{id}', 'shop', 'orders');"
        )
    };
    slow.execute(&format!(
        "begin; {}{}",
        launch("slow"),
        coverage(r#""method_id": "shop/orders/3", "probes": "1111""#)
    ));
    drill.raw(&launch("quick")).cover("").run();
    slow.execute("commit");
    drill.run();
    drill.assert_right();
}

#[test]
fn coverage_loads_when_its_instance_method_or_definition_comes() {
    let drill = Drill::made();
    let late =
        [("instances", "id like '%/1'"), ("methods", "method_name = 'run'"), ("test_definitions", "name = 'test3'")];
    for (table, which) in late {
        drill.raw(&format!(
            "create table public.{table} as select * from {table} where {which}; delete from {table} where {which}"
        ));
    }
    drill.run();
    drill.assert_right();
    drill.raw("update public.instances set created_at = now(); update public.test_definitions set updated_at = now()");
    for (table, _) in late {
        drill.raw(&format!("insert into {table} table public.{table}"));
    }
    drill.run();
    drill.assert_right();
}

#[test]
fn coverage_may_come_before_or_after_its_launch() {
    let drill = Drill::made();
    let launch = |id| {
        format!(
            "insert into test_launches (id, group_id, test_definition_id, test_session_id, result)
             values ('{id}', 'shop', 'shop-test-1', 'shop-session-1', '{id}')"
        )
    };
    drill.raw(&launch("EARLY")).cover(r#""test_id": "LATE""#).run();
    drill.raw(&launch("LATE")).cover(r#""test_id": "EARLY""#).run();
    assert_eq!(drill.count("metrics.build_method_coverage where test_result in ('EARLY', 'LATE')"), 4);
    drill.assert_right();
}

#[test]
fn a_new_link_to_an_old_build_is_loaded() {
    let drill = Drill::made();
    drill.run();
    drill.raw("insert into test_session_builds values ('shop-session-3', 'shop:orders:1', 'shop')").run();
    assert_eq!(drill.count("metrics.test_session_builds where build_id = 'shop:orders:1'"), 2);
    drill.assert_right();
}

#[test]
fn a_build_lists_the_environments_of_all_its_instances() {
    let drill = Drill::made();
    let envs = || drill.db.value("select app_env_ids from metrics.builds where build_id = 'shop:orders:1'");
    drill.run();
    drill.raw("insert into instances (id, group_id, app_id, build_id, env_id) values ('i', 'shop', 'orders', 'shop:orders:1', 'beta')");
    drill.run();
    assert_eq!(envs(), "{beta,ci}");
    drill.raw("update builds set commit_author = 'someone', updated_at = now()").run();
    assert_eq!(envs(), "{beta,ci}");
    drill.assert_right();
}

#[test]
fn a_pattern_that_cannot_be_honoured_names_its_rule_and_fails_only_its_group() {
    let drill = Drill::made();
    let rule = "insert into method_ignore_rules (id, group_id, app_id, classname_pattern, name_pattern) values";
    drill.raw(&format!(r"{rule} (4711, 'bank', 'orders', '\p{{L}}', null), (4712, 'bank', 'orders', 'Real', '')"));
    drill.project.millrace(&["check"]).failure(2).says("4711").says("4712");
    drill.project.millrace(&["run"]).failure(1).says("`bank`").says("4711").says("4712").never_says("`shop`");
    assert_eq!(drill.db.rows("select distinct group_id from metrics.build_method_coverage"), ["shop"]);
    drill.raw("delete from method_ignore_rules where id > 4000").run();
    drill.assert_right();
}

#[test]
fn the_same_probes_on_a_later_day_move_the_day() {
    let drill = Drill::made();
    let day = |day| {
        format!(
            r#""method_id": "shop/orders/22", "build_id": "shop:orders:1", "probes": "1111111111", "created_at": "{day}""#
        )
    };
    drill.raw("delete from method_coverage where method_id = 'shop/orders/22'").cover(&day("2020-01-01")).run();
    drill.cover(&day("2020-01-05")).run();
    let days = "select created_at_day::date, updated_at_day::date from metrics.build_method_coverage where method_id = 'shop/orders/22'";
    assert_eq!(drill.db.rows(days), ["2020-01-01|2020-01-05"]);
}

#[test]
fn a_version_may_have_colons() {
    let drill = Drill::made();
    drill.raw("insert into builds (id, group_id, app_id) values ('shop:a:b:1:2.0:rc', 'shop', 'a:b')").run();
    assert_eq!(drill.db.value("select version_id from metrics.builds where app_id = 'a:b'"), "1:2.0:rc");
}

#[test]
fn a_failed_batch_fails_the_run_and_is_not_passed_over() {
    let drill = Drill::made();
    drill.db.execute(
        "alter table metrics.build_method_coverage add constraint refusing check (method_id <> 'shop/cart/5')",
    );
    drill.project.env("DRILL_ETL_BATCH_SIZE", "10");
    drill.project.millrace(&["run"]).failure(1).says("refusing");
    drill.db.execute("alter table metrics.build_method_coverage drop constraint refusing");
    drill.run();
    drill.assert_right();
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "only a debug build has fault points")]
fn a_crash_loses_no_rows_that_were_being_aggregated() {
    let drill = Drill::made();
    drill.project.env("DRILL_ETL_EXTRACTION_LIMIT", "400");
    for fault in ["sink.before_commit=kill@7", "sink.after_commit=kill@2"] {
        drill.project.env("MILLRACE_FAULTS", fault).millrace(&["run", "coverage"]).failure(137);
    }
    drill.project.unset("MILLRACE_FAULTS");
    drill.run();
    drill.assert_right();
}

#[test]
fn days_do_not_depend_on_where_runs_end() {
    let drill = Drill::made();
    let on = |day| format!(r#""test_id": "shop-launch-1-1", "created_at": "2020-01-0{day}""#);
    drill.cover(&on(5)).cover(&on(3)).cover(&on(4)).run();
    drill.assert_right();
    drill.cover(&on(2)).cover(r#""test_id": "shop-launch-1-1""#).cover(&on(6)).run();
    drill.assert_right();
    assert_eq!(
        drill.count(
            "metrics.test_to_code_mapping where created_at_day = '2020-01-02' and updated_at_day >= current_date - 1"
        ),
        1
    );
}
