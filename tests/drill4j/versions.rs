//! What depends on the version of Drill4J, which its migrations tell.

use super::Drill;

fn migrated_to(number: u32) -> Drill {
    let drill = Drill::made();
    drill.raw(&format!(
        "create table flyway_schema_history (version text, success bool);
         insert into flyway_schema_history values ('9', true), ('{number}', true), (null, true), ('99', false)"
    ));
    drill
}

#[test]
fn check_names_the_version_and_says_if_it_does_not_know_it() {
    let drill = migrated_to(32);
    drill.project.millrace(&["check"]).success().says("version is 0.10.2").never_says("recommended-tests");
    drill.extend("pipelines.per_test_coverage.enabled = false");
    drill.project.millrace(&["check"]).success().says("recommended-tests");
    drill.raw("insert into flyway_schema_history values ('40', true); alter table methods drop signature");
    drill.project.millrace(&["check"]).failure(2).says("does not know (migration 40");
}

#[test]
fn coverage_with_no_launch_counts_where_the_version_counts_it() {
    for (number, counted) in [(30, 1), (31, 1), (32, 0)] {
        let drill = migrated_to(number);
        drill.cover(r#""test_id": "crashed", "test_session_id": "shop-session-1", "created_at": "2020-01-01""#).run();
        let rows = "metrics.method_daily_coverage where created_at_day = '2020-01-01' and test_task_id = 'unit'";
        assert_eq!(drill.count(rows), counted, "{number}");
    }
}

#[test]
fn no_table_is_created_that_the_backends_migrations_would_meet() {
    let drill = migrated_to(32);
    drill.db.execute("drop schema metrics cascade");
    drill.project.millrace(&["check"]).failure(2).says("start the backend once");
    drill.project.millrace(&["run"]).failure(1).says("MILLRACE_DRILL4J_CREATE_TABLES");
    assert_eq!(drill.count("pg_tables where schemaname = 'metrics'"), 0);
    drill.project.env("MILLRACE_DRILL4J_CREATE_TABLES", "true");
    drill.run();
    drill.assert_right();
}
