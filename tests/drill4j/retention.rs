//! The periods in `raw_data.group_settings`. The made builds are 30, 20 and 10 days old.

use super::{Drill, NONE};

const BUILDS_IN: [&str; 6] = [
    "builds",
    "build_methods",
    "test_session_builds",
    "build_method_coverage",
    "build_method_test_session_coverage",
    "build_method_test_definition_coverage",
];

fn banks_builds(drill: &Drill, table: &str) -> String {
    drill.db.value(&format!("select string_agg(distinct right(build_id, 1), '') from {table} where group_id = 'bank'"))
}

#[test]
fn a_metrics_period_removes_only_its_own_groups_rows() {
    let drill = Drill::made();
    drill.raw("update builds set updated_at = now() where id = 'bank:orders:1'").expect().run();
    drill.raw("insert into group_settings values ('bank', null, 15), ('shop', -1, 2147483647)");
    drill.project.millrace(&["retention"]).success();
    for table in BUILDS_IN {
        let kept = if table.contains("session") || table.contains("definition") { "3" } else { "13" };
        assert_eq!(banks_builds(&drill, &format!("metrics.{table}")), kept, "{table}");
    }
    for table in ["method_daily_coverage", "test_launches", "test_sessions"] {
        let days =
            format!("select min(created_at_day) = current_date - 10 from metrics.{table} where group_id = 'bank'");
        assert_eq!(drill.db.value(&days), "t", "{table}");
    }
    for table in drill.db.rows("select tablename from pg_tables where schemaname = 'expected'") {
        drill.db.execute(&format!(
            "delete from expected.{table} where group_id = 'bank'; delete from metrics.{table} where group_id = 'bank'"
        ));
    }
    assert_eq!(drill.differences(), NONE);
}

#[test]
fn the_first_run_starts_at_the_metrics_period() {
    let drill = Drill::made();
    drill.raw("insert into group_settings values ('bank', null, 15)").run();
    for table in BUILDS_IN {
        assert_eq!(banks_builds(&drill, &format!("metrics.{table}")), "3", "{table}");
    }
    assert_eq!(drill.db.rows("select distinct group_id from metrics.test_definitions"), ["shop"]);
    assert_eq!(drill.count("metrics.builds where group_id = 'shop'"), 6);
}

#[test]
fn raw_retention_keeps_the_parents_of_a_long_running_instance() {
    let drill = Drill::made();
    let from_bank = |probes| {
        format!(
            r#""group_id": "bank", "build_id": "bank:orders:1", "instance_id": "bank:orders:1/1",
               "method_id": "bank/orders/1", "probes": "{probes}""#
        )
    };
    drill.cover(&from_bank("10")).run();
    let shops = drill.count("raw_data.method_coverage where group_id = 'shop'");
    drill.raw("insert into group_settings values ('bank', 15, null)").expect();
    drill.project.millrace(&["retention"]).success();

    let left = |table| {
        drill.db.value(&format!("select string_agg(id, ' ' order by id) from raw_data.{table} where group_id = 'bank'"))
    };
    assert_eq!(left("instances"), "bank:orders:1/1 bank:orders:3/1 bank:orders:3/2 bank:orders:3/3");
    assert_eq!(left("builds"), "bank:orders:1 bank:orders:3");
    assert_eq!(left("test_sessions"), "bank-session-3");
    assert_eq!(banks_builds(&drill, "raw_data.build_methods"), "13");
    assert_eq!(drill.count("raw_data.test_launches where group_id = 'bank'"), 7);
    assert_eq!(drill.count("raw_data.method_coverage where created_at < current_date - 15 and group_id = 'bank'"), 0);
    assert_eq!(drill.count("raw_data.method_coverage where group_id = 'shop'"), shops);
    assert_eq!(drill.differences(), NONE);
    drill.project.millrace(&["status"]).success().never_says("changed");

    drill.cover(&from_bank("01")).run();
    let today = "select probes from metrics.method_daily_coverage where created_at_day >= current_date - 1";
    assert_eq!(drill.db.rows(today), ["11"]);
}
