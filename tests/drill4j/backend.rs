//! Sharing a database with Drill4J's backend: its lock, its watermarks, and the traps of switching over.

use super::{Drill, PARKED};

const LEASES: &str = "select group_id, status, lock_owner from metrics.etl_runs order by 1";

#[test]
fn the_backends_watermarks_follow_the_runs_in_its_zone() {
    let drill = Drill::made();
    drill.with_backend().project.env("MILLRACE_DRILL4J_ZONE", "Asia/Tokyo");
    drill.db.execute(
        "insert into metrics.etl_metadata
             (pipeline_name, extractor_name, loader_name, group_id, last_processed_at, last_run_at, status, test_session_id)
         values ('builds', 'e', 'l', 'shop', '2999-01-01', 'epoch', 'LOADING', ''),
                ('builds', 'e', 'l', 'shop', 'epoch', 'epoch', 'LOADING', 'narrower')",
    );
    let before = drill.db.value("select timezone('Asia/Tokyo', now())");
    let fresh = format!("last_processed_at between '{before}' and timezone('Asia/Tokyo', now())");
    drill.project.millrace(&["run", "--skip", "methods"]).success();
    assert_eq!(drill.count("metrics.etl_runs where last_processed_at is null"), 2, "one pipeline has yet to run");

    drill.raw(
        "insert into method_ignore_rules (id, group_id, app_id, name_pattern) values (4711, 'bank', 'orders', '(')",
    );
    drill.project.millrace(&["run", "methods"]).failure(1);
    assert_eq!(drill.db.rows(&format!("select group_id from metrics.etl_runs where {fresh}")), ["shop"]);
    let states = format!(
        "select group_id, status, {fresh}, error_message ~ '4711', count(*) from metrics.etl_metadata group by 1, 2, 3, 4 order by 1, 2"
    );
    assert_eq!(
        drill.db.rows(&states),
        ["bank|FAILED|f|t|2", "bank|SUCCESS|t|NULL|14", "shop|LOADING|f|NULL|1", "shop|SUCCESS|t|NULL|16"]
    );
    assert_eq!(drill.db.rows(LEASES), ["bank|IDLE|NULL", "shop|IDLE|NULL"]);
}

#[test]
fn the_watermarks_of_version_0_10_move_on_too() {
    let drill = Drill::made();
    drill.with_backend().db.execute(
        "drop table metrics.etl_runs;
         alter table metrics.etl_metadata drop app_id, drop instance_id, drop build_id, drop test_session_id,
             drop test_definition_id, drop test_launch_id, add primary key (group_id, pipeline_name, extractor_name, loader_name);
         insert into metrics.etl_metadata (pipeline_name, extractor_name, loader_name, group_id, last_processed_at, last_run_at, status)
         select name, name, loader, 'shop', 'epoch', 'epoch', 'FAILED'
         from unnest('{coverage,test_launch_coverage,methods}'::text[]) name, unnest('{one,two,build_method_test_definition_coverage}'::text[]) loader",
    );
    drill.project.millrace(&["run", "coverage"]).success().never_says("WARN");
    let moved = "select pipeline_name, status, last_processed_at > current_date - 1, count(*) from metrics.etl_metadata group by 1, 2, 3 order by 1, 2";
    assert_eq!(
        drill.db.rows(moved),
        [
            "coverage|FAILED|f|1",
            "coverage|SUCCESS|t|2",
            "methods|FAILED|f|3",
            "test_launch_coverage|FAILED|f|1",
            "test_launch_coverage|SUCCESS|t|2"
        ]
    );
    drill.project.millrace(&["run", "per_test_coverage"]).success();
    assert_eq!(
        drill.db.rows(moved),
        ["coverage|SUCCESS|t|3", "methods|FAILED|f|3", "test_launch_coverage|SUCCESS|t|3"]
    );
}

#[test]
fn a_run_waits_for_the_backends_lock_and_holds_it_until_the_last_run_ends() {
    let drill = Drill::made();
    drill.with_backend().db.execute(
        "insert into metrics.etl_runs (orchestrator_name, group_id, status, lock_owner, lock_expires_at)
         values ('metrics', 'bank', 'RUNNING', 'backend', now() + interval '1 hour')",
    );
    let mut reset = drill.project.spawn(&["run", "test_sessions", "--reset"]);
    reset.wait_for_log("waiting for Drill4J's backend");
    reset.terminate().failure(1);
    let mut run = drill.project.spawn(&["run", "builds"]);
    run.wait_for_log("waiting for Drill4J's backend");
    assert_eq!(drill.db.rows(LEASES), ["bank|RUNNING|backend"]);
    assert_eq!(drill.count("metrics.builds") + drill.count("metrics.test_sessions"), 0);

    let obstacle = drill.db.session();
    obstacle.execute("begin; lock metrics.builds in share mode");
    drill.db.execute("update metrics.etl_runs set lock_expires_at = now() - interval '1 second'");
    drill.db.wait_until(
        "select count(*) = 2 from metrics.etl_runs where lock_owner = 'millrace' and lock_expires_at > now()",
    );
    drill.project.millrace(&["run", "test_sessions"]).success();
    assert_eq!(drill.db.rows(LEASES), ["bank|RUNNING|millrace", "shop|RUNNING|millrace"]);
    obstacle.execute("commit");
    run.wait().success();
    assert_eq!(drill.db.rows(LEASES), ["bank|IDLE|NULL", "shop|IDLE|NULL"]);
}

#[test]
fn check_finds_the_traps_of_switching_over() {
    const UNPARKED: [&str; 3] = ["own ETL is not parked", "port 8090", "7 days of group `bank`"];
    let drill = Drill::made();
    let check = || drill.project.millrace(&["check"]).success();
    drill.raw("insert into group_settings values ('bank', null, 7), ('shop', null, 90)");
    check().never_says("backend");

    drill.with_backend();
    UNPARKED.iter().fold(check(), |report, trap| report.says(trap));
    drill.project.env("DRILL_SCHEDULER_ETL_JOB_CRON", PARKED).env("DRILL_SCHEDULER_DATA_RETENTION_JOB_CRON", PARKED);
    drill.project.env("PORT", "8091");
    let report = UNPARKED.iter().fold(check(), |report, trap| report.never_says(trap));
    report.says("set MILLRACE_DRILL4J_CRON=").says("set MILLRACE_DRILL4J_RETENTION_CRON=");

    drill.project.env("MILLRACE_DRILL4J_CRON", "continuous").env("MILLRACE_DRILL4J_RETENTION_CRON", "0 0 2 * * ?");
    drill.project.unset("PORT").env("MILLRACE_LISTEN", "127.0.0.1:8091");
    check().never_says("backend").never_says("parks");
}
