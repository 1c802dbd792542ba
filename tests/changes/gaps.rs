//! What changes rows where the log, or one output, does not see it.

use std::fs;

use super::{Captured, DAILY, FULL, HUNDRED, MIRROR, ORDERS};
use crate::support::Topic;

const PARTED: &str =
    "create table orders (id int primary key, at timestamptz, team text, n bigint) partition by range (id);
    create table low partition of orders for values from (0) to (51);
    create table high partition of orders for values from (51) to (999)";

#[test]
fn a_partition_that_was_away_between_runs_is_read_again() {
    let captured = Captured::new(&[PARTED, HUNDRED], &[MIRROR]);
    captured.after("select");
    captured.db.execute("alter table orders detach partition low");
    captured.db.execute("update low set n = 0; delete from low where id = 2");
    captured.after("alter table orders attach partition low for values from (0) to (51)");
    captured.assert_mirrored();
}

#[test]
fn a_table_that_was_out_of_its_publication_takes_a_reset() {
    let captured = Captured::new(&[ORDERS, HUNDRED], &[MIRROR]);
    captured.after("select");
    let name = captured.db.value("select pubname from pg_publication");
    captured.db.execute(&format!("alter publication {name} drop table orders"));
    captured.db.execute("update orders set n = 0");
    captured.db.execute(&format!("alter publication {name} add table orders"));
    captured.millrace("run").failure(1).says("may have been missed");
    captured.millrace("run --reset").success();
    captured.after("delete from orders where id = 1");
    captured.assert_mirrored();
}

#[test]
fn an_export_that_was_stalled_is_rebuilt_when_it_is_back() {
    let captured =
        Captured::new(&[PARTED, HUNDRED], &[MIRROR, "outputs.lake = { files.folder = 'lake', key = ['id'] }"]);
    captured.after("select");
    let (here, away) = (captured.project.path("lake"), captured.project.path("away"));
    fs::rename(&here, &away).unwrap();
    captured.db.execute("drop table low");
    captured.millrace("run").failure(1);
    fs::remove_dir_all(&here).ok();
    fs::rename(away, here).unwrap();
    captured.after("select");
    captured.millrace("verify").success();
}

#[test]
fn a_topic_can_begin_with_new_rows_and_hears_of_a_truncate() {
    let Some(topic) = Topic::create() else { return };
    let feed = format!("kafka = {{ brokers = '{}', topic = '{}' }}", topic.brokers, topic.name);
    let captured =
        Captured::new(&[ORDERS, HUNDRED], &[&format!("outputs.feed = {{ {feed}, key = ['id'], adopt = true }}")]);
    captured.after("select");
    captured.after("update orders set n = 0 where id = 7");
    captured.after("truncate orders");
    let records = topic.records();
    let seen = records.iter().map(|it| (it["key"].as_str().unwrap(), it["headers"]["millrace-reset"].is_string()));
    let mut seen: Vec<_> = seen.collect();
    seen.sort();
    assert_eq!(seen, [("7", false), ("millrace-reset", true)]);
}

#[test]
fn copies_and_rebuilds_set_aside_what_a_table_refuses() {
    let strict =
        "create table mirror (id int primary key, at timestamptz, team text, n bigint check (n <> 7), note text)";
    let captured = Captured::new(&[ORDERS, FULL, HUNDRED, strict], &["on_error = 'set_aside'", MIRROR, DAILY]);
    for (statement, command) in [("select", "run"), ("vacuum full orders", "run"), ("select", "run --reset")] {
        captured.db.execute(statement);
        captured.millrace(command).success();
        super::same(&captured.db, "select * from mirror", "select * from orders where n <> 7");
        captured.assert_summed();
        assert_eq!(captured.millrace("set-aside orders --json").success().json()["rows"].as_array().unwrap().len(), 1);
    }
    captured.after("update orders set n = 8 where id = 7");
    captured.assert_mirrored();
}

#[test]
fn an_outputs_time_must_come_from_the_sources() {
    let shipped = "alter table orders add shipped timestamptz";
    let captured = Captured::new(&[ORDERS, shipped], &["outputs.log = { table = 'log', time = 'shipped' }"]);
    captured.millrace("check").failure(2).says("is the source's `shipped`, but its `time` is `at`");
}

#[test]
fn a_task_shows_its_place_in_the_log() {
    let captured = Captured::new(&[ORDERS, HUNDRED], &[MIRROR]);
    captured.after("select");
    let _server = crate::support::Service::start(&captured.project);
    captured.db.wait_until("select count(*) = 1 from millrace.tasks");
    let status = captured.millrace("status --json").success().json();
    let position = &status["pipelines"][0]["outputs"][0]["checkpoints"][0]["position"];
    assert!(position.as_str().unwrap().contains('/'));
    assert_eq!(captured.millrace("status --tasks --json").success().json()["tasks"][0]["checkpoint"], *position);
}
