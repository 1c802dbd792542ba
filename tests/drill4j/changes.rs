//! Raw rows that Drill4J moves, sends again, expires and deletes.

use super::{Drill, NONE};

const PASSED: &str = "update test_launches set result = 'PASSED' where id = 'bank-launch-3-5'";

#[test]
fn coverage_stays_where_it_was_counted_when_its_parents_move_or_go() {
    let drill = Drill::made();
    drill.expect().run();
    drill.raw(
        "update instances set build_id = 'shop:orders:3', env_id = 'prod' where id = 'shop:orders:1/2';
         update test_definitions set group_id = 'bank', updated_at = now() where id = 'shop-test-1';
         delete from instances where id = 'bank:orders:2/2'",
    );
    let coverage_differences = || {
        let mut differences = drill.differences();
        differences.retain(|line| !line.starts_with("builds|") && !line.starts_with("test_definitions|"));
        differences
    };
    drill.run();
    assert_eq!(coverage_differences(), NONE);
    assert_eq!(drill.count("metrics.test_definitions where test_definition_id = 'shop-test-1'"), 2);
    drill.project.millrace(&["run", "coverage", "per_test_coverage", "--reset"]).success();
    assert_eq!(coverage_differences(), NONE);
}

#[test]
fn a_late_branch_a_late_session_a_resent_launch_and_a_replaced_link_are_repaired() {
    let drill = Drill::made();
    drill.cover(r#""test_session_id": "late", "created_at": "2020-01-01""#);
    drill.raw("insert into test_session_builds values ('bank-session-1', 'bank:orders:2', 'bank')").run();
    drill.raw(PASSED).raw(
        "update builds set branch = 'named later', updated_at = now() where id = 'shop:cart:2';
         insert into test_sessions (id, group_id, test_task_id) values ('late', 'shop', 'manual');
         delete from test_session_builds where (test_session_id, build_id) = ('bank-session-1', 'bank:orders:2');
         update build_methods set created_at = now() where build_id = 'shop:orders:1'",
    );
    assert!(drill.expect().differences().len() > 5);
    drill.run();
    assert_eq!(drill.differences(), NONE);
    drill.project.millrace(&["verify"]).success();
}

#[test]
fn after_retention_changes_still_reach_the_rows_that_are_not_sealed() {
    let drill = Drill::made();
    drill.run();
    drill.raw("delete from method_coverage where group_id = 'bank' and created_at < current_date - 25").run();
    let first_build = "select md5(string_agg(c::text, '' order by c::text)) from metrics.build_method_coverage c where build_id = 'bank:orders:1'";
    let before = drill.db.value(first_build);
    drill.raw(PASSED).raw("update builds set branch = 'late', updated_at = now() where id = 'bank:orders:2'").run();
    drill.raw("insert into method_ignore_rules (group_id, app_id, name_pattern) values ('bank', 'orders', '^find$')");
    drill.project.millrace(&["run", "--reset", "--keep-history", "--tenant", "bank"]).success();

    assert_eq!(drill.db.value(first_build), before);
    drill.expect();
    for (table, which) in [
        ("build_method_coverage", "build_id <> 'bank:orders:1'"),
        ("method_daily_coverage", "created_at_day > current_date - 25"),
    ] {
        let rows = |schema| drill.db.rows(&format!("select t::text from {schema}.{table} t where {which} order by 1"));
        assert_eq!(rows("metrics"), rows("expected"), "{table}");
    }
    drill.project.millrace(&["status"]).success().says("sealed").never_says("stale");
}

#[test]
fn a_deletion_through_the_backend_takes_out_the_share_of_the_oldest_build_or_session() {
    let deletions = [
        (
            "build_id",
            "bank:orders:1",
            "builds",
            "method_coverage instances build_methods test_session_builds",
            "build_methods test_session_builds build_method_coverage",
        ),
        (
            "test_session_id",
            "shop-session-1",
            "test_sessions",
            "method_coverage test_launches test_session_builds",
            "test_launches test_session_builds",
        ),
    ];
    let drill = Drill::made();
    drill.run();
    for (column, id, own, raw, metrics) in deletions {
        drill.raw(&format!("delete from {own} where id = '{id}'"));
        let both = [own, "build_method_test_session_coverage", "build_method_test_definition_coverage"];
        let metrics = metrics.split(' ').chain(both).map(|table| format!("metrics.{table}"));
        for table in raw.split(' ').map(str::to_owned).chain(metrics) {
            drill.raw(&format!("delete from {table} where {column} = '{id}'"));
        }
        drill.run();
        drill.assert_right();
    }
    drill.project.millrace(&["run", "--reset"]).success();
}

#[test]
fn a_run_between_the_two_halves_of_a_deletion_seals_nothing_for_good_but_a_purge_stays_sealed() {
    let delete = |drill: &Drill, schema: &str, tables: &str, build: &str| {
        for table in tables.split(' ') {
            let column = if (schema, table) == ("raw_data", "builds") { "id" } else { "build_id" };
            drill.raw(&format!("delete from {schema}.{table} where {column} = '{build}'"));
        }
    };
    let raw = "method_coverage instances build_methods test_session_builds builds";
    let metrics = "builds build_methods test_session_builds build_method_coverage build_method_test_session_coverage \
                   build_method_test_definition_coverage";
    let first_day = "select min(created_at_day) from metrics.method_daily_coverage where group_id = 'shop'";
    let drill = Drill::made();
    drill.run();
    delete(&drill, "raw_data", raw, "bank:orders:1");
    drill.run();
    delete(&drill, "metrics", metrics, "bank:orders:1");
    drill.run();
    drill.project.millrace(&["status"]).says("taken for purged have been deleted");
    drill.project.millrace(&["run", "--reset", "--keep-history", "--tenant", "bank"]).success();
    drill.assert_right();

    let before = drill.db.value(first_day);
    drill.raw("delete from method_coverage where group_id = 'shop' and created_at < current_date - 25").run();
    delete(&drill, "raw_data", raw, "shop:cart:3");
    delete(&drill, "metrics", metrics, "shop:cart:3");
    drill.run();
    drill.project.millrace(&["run", "--reset", "--keep-history"]).success();
    assert_eq!(drill.db.value(first_day), before);
}

#[test]
fn deleting_a_build_takes_nothing_from_another_that_shared_its_instance_and_leaves_nothing_of_its_own() {
    let delete = |build: &str| {
        let instances = format!("select id from instances where build_id = '{build}'");
        let tables = ["instances", "build_methods", "test_session_builds"]
            .into_iter()
            .flat_map(|it| [it.to_owned(), format!("metrics.{it}")]);
        let coverage = ["", "test_session_", "test_definition_"].map(|it| format!("metrics.build_method_{it}coverage"));
        let tables = tables.filter(|it| it != "metrics.instances").chain(coverage).chain(["metrics.builds".to_owned()]);
        let others: String = tables.map(|table| format!("delete from {table} where build_id = '{build}';")).collect();
        format!(
            "delete from method_coverage where instance_id in ({instances}); delete from builds where id = '{build}'; {others}"
        )
    };
    let drill = Drill::made();
    drill.run();
    drill.raw("update instances set build_id = replace(build_id, ':2', ':3') where id in ('bank:orders:2/1', 'shop:cart:2/1')");
    let stays =
        "select count(*), sum(bit_count(probes)) from metrics.build_method_coverage where build_id = 'bank:orders:2'";
    let before = drill.db.value(stays);
    drill.raw(&delete("bank:orders:3")).raw(&delete("shop:cart:2")).run();
    assert_eq!(drill.db.value(stays), before);
    assert_eq!(
        drill.count("metrics.method_daily_coverage where group_id = 'bank' and created_at_day > current_date - 15"),
        0
    );
    assert_eq!(drill.count("metrics.build_method_coverage where build_id = 'shop:cart:2'"), 0);
}
