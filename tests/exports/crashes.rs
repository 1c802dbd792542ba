//! Readers of a folder see each row once, whatever happens to its writers.

use super::{Fixture, LAKE, SOURCE, has_duckdb};
use crate::support::{Db, wait_for};

const READ: &str = "from 'lake/**/*.parquet'";

#[test]
fn a_kill_at_any_point_shows_no_row_twice_and_the_next_run_finishes() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[SOURCE, LAKE]);
    it.run(&["run"]).success();
    let before_commit = ["export.staged@2", "sink.before_commit"];
    for fault in before_commit.into_iter().chain(["sink.after_commit", "export.published@2", "export.delivered"]) {
        let before = it.db.value("select count(*) from events");
        it.db.execute("select add(30)");
        it.kill(fault, &["run"]);
        let seen = it.duck(&format!("select count(*) - count(distinct id), count(*) {READ}")).remove(0);
        assert!(seen.starts_with("0|"), "{fault}: {seen}");
        if before_commit.contains(&fault) {
            assert_eq!(seen, format!("0|{before}"), "{fault}");
            assert!(!it.files("lake/_millrace/staged").is_empty(), "{fault}");
        }
        it.run(&["run"]).success();
        it.assert_exported("lake");
    }
    it.db.execute("select add(30)");
    it.project.env("MILLRACE_FAULTS", "sink.before_commit=lose@1,sink.after_commit=lose@1,export.delivered=lose@1");
    it.run(&["run"]).success();
    it.assert_exported("lake");
}

#[test]
fn a_killed_reset_shows_the_old_rows_or_is_finished_by_the_next_run() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[SOURCE, LAKE]);
    it.run(&["run"]).success();
    it.db.execute("update events set n = -1");
    for fault in ["export.staged@2", "rebuild.caught_up", "rebuild.before_commit"] {
        it.kill(fault, &["run", "--reset"]);
        // A run sweeps, and must leave what the interrupted reset will go on from.
        it.db.execute("insert into events (at, n) values ('2020-01-01Z', -1)");
        it.run(&["run"]).success();
        assert_eq!(it.duck(&format!("select count(*), sum(n) {READ} where id <= 60")), ["60|1770"], "{fault}");
    }
    for fault in ["rebuild.after_commit", "export.removed@3", "export.published@3"] {
        it.kill(fault, &["run", "--reset"]);
        assert_eq!(it.duck(&format!("select count(*) - count(distinct id) {READ}")), ["0"], "{fault}");
        it.run(&["run"]).success();
        it.assert_exported("lake");
        it.db.execute("update events set n = n - 1");
    }
}

#[test]
fn a_shard_sweeps_no_file_that_another_is_about_to_commit() {
    if !has_duckdb() {
        return;
    }
    let (it, other) = (Fixture::new(&[]), Db::new());
    other.execute(super::EVENTS);
    other.execute("update events set id = id + 1000");
    let source = SOURCE.replace("table =", "shards = ['${ONE}', '${OTHER}'], table =");
    it.project.env("ONE", it.db.url()).env("OTHER", other.url());
    it.define("", &[&source, LAKE]);
    it.run(&["apply"]).success();
    // Each commit of the first shard waits here, with its files staged, for as long as the test holds the lock.
    it.db.execute(
        "create function pause() returns trigger language plpgsql as
             'begin perform pg_advisory_xact_lock_shared(1) from millrace.runs where id = new.run_id and shard = ''ONE''; return new; end';
         create trigger pause before insert on millrace.run_outputs for each row execute function pause()",
    );
    let holder = it.db.session();
    holder.execute("select pg_advisory_lock(1)");
    // The other shard cannot read until then, and so sweeps after.
    let gate = other.session();
    gate.execute("begin; lock events");
    let mut run = it.project.spawn(&["run"]);
    it.db.wait_until("select exists (select from pg_locks join pg_database d on d.oid = database where not granted and objid = 1 and datname = current_database())");
    let staged = it.files("lake/_millrace/staged");
    assert_eq!(staged.len(), 9);
    gate.execute("commit");
    wait_for("the other shard's files", || it.files("lake").iter().filter(|it| it.ends_with(".parquet")).count() == 9);
    assert_eq!(it.files("lake/_millrace/staged"), staged);
    holder.execute("select pg_advisory_unlock(1)");
    run.wait().success();
    assert_eq!(it.duck(&format!("select count(*), count(distinct id) {READ}")), ["120|120"]);
    it.run(&["run", "--reset"]).success();
    assert_eq!(it.duck(&format!("select count(*), count(distinct id) {READ}")), ["120|120"]);
    it.run(&["verify"]).success();
}

#[test]
fn a_staged_file_that_is_lost_makes_the_output_stale() {
    let it = Fixture::new(&[SOURCE, LAKE]);
    it.kill("sink.after_commit", &["run"]);
    let staged = it.files("lake/_millrace/staged");
    std::fs::remove_file(it.project.path("lake/_millrace/staged").join(&staged[0])).unwrap();
    it.run(&["run"]).success().says("is neither staged nor published");
    it.run(&["status"]).success().says("stale, because folder lake changed");
    it.run(&["verify"]).failure(1);
    it.run(&["run", "--reset"]).success();
    it.run(&["verify"]).success();
}

#[test]
fn a_server_delivers_what_a_killed_command_committed_although_no_row_is_new() {
    let it = Fixture::new(&["schedule = 'continuous'", SOURCE, LAKE]);
    it.kill("sink.after_commit", &["run"]);
    assert_eq!(it.files("lake/_millrace/staged").len(), 9);
    let _server = it.project.spawn(&["serve", "--listen", "127.0.0.1:0"]);
    it.db.wait_until("select bool_and(state = 'published') from millrace.export_files");
    assert_eq!(it.files("lake").iter().filter(|path| path.ends_with(".parquet")).count(), 9);
}
