//! The slot: what it needs, how it moves, and how it ends.

use std::thread;

use super::{Captured, HUNDRED, MIRROR, ORDERS};
use crate::support::{Server, Service, wait_for};

const SLOT_AT: &str = "select confirmed_flush_lsn from pg_replication_slots";
const OTHER_WRITES: &str = "insert into other select repeat('x', 1000) from generate_series(1, 5000)";

#[test]
fn check_names_what_is_missing_and_nothing_is_published_before() {
    let server = Server::start(&[("wal_level", "replica"), ("max_replication_slots", "1")]);
    let captured = Captured::on(
        server,
        &["create table orders (id int, at timestamptz); insert into orders values (1)"],
        &[MIRROR],
    );
    let db = &captured.db;
    let refused = |parts: &[&str]| {
        for command in ["check", "run"] {
            parts.iter().fold(captured.millrace(command).failure(2), |outcome, part| outcome.says(part));
        }
        assert_eq!(db.value("select count(*) from pg_publication"), "0");
    };
    refused(&["has `wal_level = replica`", "`public.orders` has no replica identity"]);
    db.execute("alter system set wal_level = logical");
    captured.server.restart();
    db.execute("select pg_create_physical_replication_slot('taken')");
    db.execute("alter table orders add primary key (id) deferrable");
    refused(&["has no free replication slot", "has no replica identity"]);
    db.execute("select pg_drop_replication_slot('taken'); alter table orders drop constraint orders_pkey, add primary key (id), set unlogged");
    refused(&["is unlogged"]);
    db.execute("alter table orders set logged; create table heir () inherits (orders)");
    refused(&["other tables inherit"]);
    db.execute("drop table heir");
    captured.define(&["source.identity = ['at']\noutputs.mirror = { table = 'mirror', key = ['at'] }"]);
    refused(&["does not give `at` for a row that was deleted"]);
    captured.define(&["source.cursor = 'id'", MIRROR]);
    refused(&["takes no `cursor`"]);
    captured.define(&[MIRROR, &MIRROR.replace("outputs.mirror", "outputs.again")]);
    refused(&["two outputs write"]);

    db.execute("create role reader login; grant select on orders to reader");
    captured.define(&[&format!("source.database = '{}'", db.url_as("reader")), MIRROR]);
    refused(&["alter role reader replication", "may not publish"]);
    let advice = captured.millrace("check").stderr;
    db.execute(advice.lines().find_map(|line| line.split_once("have its owner run: ")).unwrap().1);
    db.execute("alter role reader replication");
    captured.millrace("check").success().says("follows every insert, update, delete and TRUNCATE");
    assert_eq!(captured.traces(), "0|1");
    captured.after("select");
    assert_eq!(captured.after("update orders set id = 2"), "mirror 1");
    captured.assert_mirrored();

    captured.project.write("millrace.toml", "version = 1\nname = 'shop'\n[pipelines.other]\nsource = { table = 'orders', mode = 'full' }\noutputs.all.table = 'copy'");
    captured.millrace("apply --prune").success().says("is left for its owner to drop");
    assert_eq!(captured.traces(), "0|1");
}

#[test]
fn a_slot_that_cannot_be_trusted_stops_runs_until_a_reset() {
    let server = Server::start(&[("max_slot_wal_keep_size", "16MB")]);
    let captured = Captured::on(server, &[ORDERS, HUNDRED], &[MIRROR]);
    let db = &captured.db;
    captured.after("select");
    let name = db.value("select slot_name from pg_replication_slots");
    let switch = "update orders set n = n + 1; select pg_switch_wal()";
    let replace = "create table new (like orders including all); insert into new table orders; drop table orders; alter table new rename to orders";
    for (harm, cause) in [
        (vec![&*format!("select pg_drop_replication_slot('{name}')")], "is gone"),
        (vec![switch, switch, switch, switch, "checkpoint"], "has removed log"),
        (
            vec![switch, &format!("select pg_replication_slot_advance('{name}', pg_current_wal_flush_lsn())")],
            "has moved past a checkpoint",
        ),
        (vec![&format!("alter publication {name} set (publish = 'insert')")], "was changed or dropped"),
        (vec![replace], "its table was replaced"),
        (vec!["update millrace.checkpoints set position = position + 1e12"], "log ends before a checkpoint"),
    ] {
        harm.iter().for_each(|statement| db.execute(statement));
        db.execute("delete from orders where id = (select min(id) from orders)");
        captured.millrace("run").failure(1).says(cause).says("millrace run orders --reset");
        captured.millrace("status").success().says(cause);
        captured.millrace("run --reset").success();
        assert_eq!(captured.after("update orders set n = n + 1 where id = 100"), "mirror 1", "{cause}");
        captured.assert_mirrored();
    }

    db.execute(&format!("select pg_drop_replication_slot('{name}')"));
    captured.millrace("check").failure(2).says("is gone");
    captured.project.env("MILLRACE_FAULTS", "rebuild.before_commit=kill@1").millrace(&["run", "--reset"]).failure(137);
    captured.project.unset("MILLRACE_FAULTS").millrace(&["run"]).failure(1).says("no reset has finished");
}

#[test]
fn a_commit_that_is_not_visible_yet_holds_the_checkpoint() {
    let server = Server::start(&[("synchronous_standby_names", "absent"), ("synchronous_commit", "local")]);
    let captured = Captured::on(server, &[ORDERS, HUNDRED], &[MIRROR, "[tuning]\nwriter_wait = '100ms'"]);
    let db = &captured.db;
    captured.after("select");
    let waiting = "from pg_stat_activity where wait_event = 'SyncRep'";
    for (id, command) in [(1, "run"), (2, "run --reset")] {
        thread::scope(|scope| {
            scope.spawn(|| {
                db.execute(&format!("set synchronous_commit = on; update orders set n = -1 where id = {id}"))
            });
            db.wait_until(&format!("select count(*) = 1 {waiting}"));
            db.execute(&format!("update orders set n = -2 where id = 10 + {id}"));
            let (outcome, status) = (captured.millrace(command), captured.millrace("status"));
            let seen = db.rows(&format!("select n from mirror where id in ({id}, 10 + {id}) order by id"));
            db.execute(&format!("select pg_cancel_backend(pid) {waiting}"));
            outcome.success();
            assert_eq!(seen, [id.to_string(), "-2".to_owned()]);
            assert_eq!(status.stdout.contains("whose commit is not visible yet"), command == "run", "{status}");
        });
        captured.after("select");
        captured.assert_mirrored();
    }
}

#[test]
fn a_crash_of_the_source_or_a_late_commit_loses_nothing() {
    let captured = Captured::new(&[ORDERS, HUNDRED], &[MIRROR]);
    captured.after("select");
    let slow = captured.db.session();
    slow.execute("begin; delete from orders where id = 1; prepare transaction 'slow'");
    assert_eq!(captured.after("update orders set n = 0 where id = 2"), "mirror 1");
    captured.server.stop_immediately();
    captured.server.restart();
    assert_eq!(captured.after("commit prepared 'slow'"), "mirror 0");
    captured.assert_mirrored();
}

#[test]
fn the_slot_moves_past_other_tables_and_goes_with_its_pipeline() {
    let captured = Captured::new(&[ORDERS, HUNDRED, "create table other (text text)"], &[MIRROR]);
    let db = &captured.db;
    captured.after("select");
    db.execute(OTHER_WRITES);
    let written = db.value("select pg_current_wal_flush_lsn()");
    let status = || captured.millrace("status --json").json()["pipelines"][0].take();
    // A server looks at the slot even of a pipeline that it never runs.
    let service = Service::start(&captured.project);
    crate::support::wait_for("a look at the slot", || status()["slots"][0]["held_bytes"].as_i64() > Some(5_000_000));
    drop(service);
    assert_eq!(status()["outputs"][0]["checkpoints"][0]["position"], db.value(SLOT_AT));
    assert_eq!(captured.after("select"), "");
    assert_eq!(db.value(&format!("select ({SLOT_AT}) >= '{written}'")), "t");

    // Another project has a slot of its own, and another URL for the same database keeps the slot.
    let file = captured.project.read("millrace.toml");
    captured.project.write("other.toml", file.replace("'shop'", "'other'").replace("\"mirror\"", "\"second\""));
    captured.millrace("run -f other.toml").success();
    captured.define(&[&format!("source.database = '{}?sslmode=disable'", db.url()), MIRROR]);
    assert_eq!(captured.after("delete from orders where id = 1"), "mirror 0");
    assert_eq!(captured.traces(), "2|2");

    captured.project.write("millrace.toml", file.replace("'changes'", "'full'"));
    captured.millrace("apply --dry-run").success();
    assert_eq!(captured.traces(), "2|2");
    captured.millrace("apply").success();
    assert_eq!(captured.traces(), "1|1");
    assert_eq!(db.rows("select project from millrace.slots"), ["other"]);
}

#[test]
fn a_slot_whose_source_is_down_is_dropped_later() {
    let (captured, metrics) = (Captured::new(&[ORDERS, HUNDRED], &[]), crate::support::Db::new());
    captured.project.env("DATABASE_URL", metrics.url());
    captured.define(&[&format!("source.database = '{}'", captured.db.url()), MIRROR, "[tuning]\nretries = 0"]);
    assert_eq!(captured.after("select"), "mirror 100");
    captured.server.stop();
    captured.millrace("run").failure(1);
    captured.millrace("status").success().says("the replication slot cannot be looked at");
    captured.project.write("millrace.toml", "version = 1\nname = 'shop'\n[pipelines.other]\nsource = { table = 'mirror', mode = 'full' }\noutputs.all.table = 'copy'");
    captured.millrace("apply --prune").success().says("may still hold back its source's log");
    captured.server.restart();
    assert_eq!(captured.traces(), "1|1");
    captured.millrace("apply").success();
    assert_eq!(captured.traces(), "0|0");
}

#[test]
fn a_continuous_pipeline_runs_only_for_changes_or_to_move_its_slot() {
    let captured =
        Captured::new(&[ORDERS, HUNDRED, "create table other (text text)"], &["schedule = 'continuous'", MIRROR]);
    let (db, service) = (&captured.db, Service::start(&captured.project));
    db.wait_until("select count(*) = 100 from mirror");
    db.execute("delete from orders where id = 1");
    db.wait_until("select count(*) = 99 from mirror");

    let runs = "select count(*), count(finished_at) from millrace.runs";
    db.wait_until("select count(*) = count(finished_at) from millrace.runs");
    let before = db.value(runs);
    for _ in 0..3 {
        let looks = || captured.server.log().matches("starting logical decoding").count();
        let seen = looks();
        db.execute("insert into other values ('little')");
        crate::support::wait_for("a look at the log", || looks() > seen);
    }
    assert_eq!(db.value(runs), before);
    db.execute(OTHER_WRITES);
    db.wait_until(&format!("select pg_current_wal_lsn() - ({SLOT_AT}) < 4500000"));

    let slot = &service.get("pipelines/orders").expect(200)["slots"][0];
    assert_eq!(slot["name"], db.value("select slot_name from pg_replication_slots"));
    assert!(slot["held_bytes"].as_i64().unwrap() > 0 && slot["problem"].is_null(), "{slot}");
    service.delete("pipelines/orders").expect(204);
    assert_eq!(captured.traces(), "0|0");
}

#[test]
fn prometheus_has_the_size_of_the_slot() {
    let captured = Captured::new(&[ORDERS, HUNDRED], &[MIRROR]);
    captured.millrace("run").success();
    captured.db.execute("create table other (text text)");
    captured.db.execute(OTHER_WRITES);
    let held = "select pg_current_wal_lsn() - restart_lsn from pg_replication_slots";
    let at_least: f64 = captured.db.value(held).parse().unwrap();
    let service = Service::start(&captured.project);
    wait_for("the slot's size", || {
        let metrics = service.get("/metrics").text();
        let line = metrics.lines().find(|line| line.starts_with("millrace_slot_held_bytes{"));
        line.is_some_and(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() >= at_least)
    });
}
