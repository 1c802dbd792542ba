//! A reset that is killed, aborted or cut off at each stage, while writers, runs and a reader go on.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use super::{Fixture, PIPELINE};

/// What both tables hold of the first events, in one snapshot.
const STATE: &str = "SELECT (SELECT sum(n) || '/' || sum(bytes) FROM metrics.daily WHERE day < today()),
                            (SELECT count(*) || '/' || sum(bytes) FROM metrics.log WHERE at < today())";

const POINTS: [(&str, u32); 7] = [
    ("source.batch", 2),
    ("sink.before_commit", 3),
    ("sink.after_commit", 3),
    ("rebuild.caught_up", 1),
    ("rebuild.fenced", 1),
    ("rebuild.before_commit", 1),
    ("rebuild.after_commit", 1),
];

/// Resets once for each point, to ignore another path than before. `interrupt` gives whether the reset was finished.
fn a_reader_sees_two_states(action: &str, interrupt: impl Fn(&Fixture, &str) -> bool) {
    let it = Fixture::loaded(PIPELINE);
    let expected = |path: &str| {
        let totals = "count(*) || '/' || sum(bytes)";
        it.db.value(&format!(
            "SELECT {totals}, {totals} FROM events WHERE at < today() AND path IS DISTINCT FROM '{path}'"
        ))
    };
    let (done, mut states) = (AtomicBool::new(false), vec![expected("/none")]);
    let seen = thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let (session, mut seen) = (it.db.session(), Vec::new());
            loop {
                let last = done.load(Ordering::SeqCst);
                seen.push(session.value(STATE));
                seen.dedup();
                if last {
                    return seen;
                }
                session.execute(
                    "INSERT INTO events (tenant, at, customer, path, bytes) VALUES ('a', today(), 1, '/new', 1)",
                );
                thread::sleep(Duration::from_millis(20));
            }
        });
        let _stop = Stop(&done);
        for ((point, passing), path) in POINTS.into_iter().zip(["/a", "/b", "/c"].into_iter().cycle()) {
            it.ignore(path);
            if !interrupt(&it, &format!("{point}={action}@{passing}")) {
                let committed = point == "rebuild.after_commit";
                assert_eq!(
                    it.db.value(STATE),
                    if committed { expected(path) } else { states[states.len() - 1].clone() }
                );
                let mut run = it.project.spawn(&["run"]);
                it.run(&["run", "--reset"]).success();
                run.wait().success();
            }
            states.push(expected(path));
            assert_eq!(it.db.value(STATE), expected(path), "after {point}");
        }
        drop(_stop);
        reader.join().unwrap()
    });
    assert_eq!(seen, states);
    it.run(&["run"]).success();
    it.assert_exact("path IS DISTINCT FROM '/a'");
    assert_eq!(it.tables_aside(), 0);
}

/// Ends the reader even if the test fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[test]
fn killed_or_aborted_at_each_stage() {
    a_reader_sees_two_states("hang", |it, fault| {
        let mut reset = it.run_with_fault(fault, &["run", "--reset"]);
        reset.wait_for_log("hanging at");
        // Whatever locks the reset has at this point, it now keeps.
        it.db.execute(&format!("SET lock_timeout = '5s'; {STATE}"));
        if fault.starts_with("sink.before") || fault.starts_with("rebuild.fenced") {
            it.run(&["abort", "events"]).success();
            reset.wait().failure(1).says("aborted");
        } else {
            reset.kill();
        }
        false
    });
}

#[test]
fn cut_off_at_each_stage() {
    a_reader_sees_two_states("lose", |it, fault| {
        let mut run = it.project.spawn(&["run"]);
        it.run_with_fault(fault, &["run", "--reset"]).wait().success().says("trying again");
        run.wait().success();
        true
    });
}

#[test]
fn an_interrupted_reset_goes_on_unless_it_is_dropped_or_its_logic_changes() {
    let it = Fixture::loaded(PIPELINE);
    let interrupt = || it.run_with_fault("rebuild.caught_up=kill@1", &["run", "--reset"]).wait().failure(137);
    let rows_read = || it.run(&["run", "--reset", "--json"]).success().json()["runs"][0]["rows_read"].clone();
    it.ignore("/a");
    interrupt();
    it.run(&["status"]).success().says("a reset was interrupted");
    it.add_events(12);
    assert_eq!(rows_read(), 12);
    it.assert_exact("path IS DISTINCT FROM '/a'");

    interrupt();
    it.ignore("/b");
    assert_eq!(rows_read(), 252);
    it.assert_exact("path IS DISTINCT FROM '/b'");

    interrupt();
    assert_eq!(it.tables_aside(), 2);
    it.run(&["abort", "events", "--reset"]).success();
    assert_eq!(it.tables_aside(), 0);
    it.run(&["abort", "events", "--reset"]).failure(2).says("no interrupted reset");
}

#[test]
fn runs_keep_the_tables_fresh_during_a_reset() {
    let it = Fixture::loaded(PIPELINE);
    let mut reset = it.run_with_fault("rebuild.caught_up=hang@1", &["run", "--reset"]);
    reset.wait_for_log("hanging at");
    it.add_events(12);
    it.run(&["run"]).success();
    it.assert_exact("true");
    it.run(&["abort", "events", "--reset"]).failure(1).says("is being rebuilt");
}

#[test]
fn a_reset_that_has_lost_its_lock_takes_no_rows_from_a_run() {
    let it = Fixture::loaded(PIPELINE);
    // Holds the reset in its last read, which it begins with the pipeline's run lock.
    it.db.execute("INSERT INTO events (tenant, at, customer, path, bytes) VALUES ('a', today(), 9, '/b', 1)");
    it.run(&["run"]).success();
    let run_lock = "hashtextextended('millrace/run/p/events', 0)";
    let (gate, obstacle) = (it.db.session(), it.db.session());
    gate.execute(&format!("SELECT pg_advisory_lock({run_lock})"));
    let mut reset = it.project.spawn(&["run", "--reset", "--from", &it.day(3)]);
    it.db.wait_until(
        "SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'",
    );
    it.db.execute("INSERT INTO customers VALUES (9, 'a', 'late')");
    obstacle.execute("BEGIN; SELECT FROM millrace.checkpoints WHERE generation IS NOT NULL FOR UPDATE");
    drop(gate);
    it.db.wait_until(
        "SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'transactionid'",
    );
    it.db.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'millrace lock'",
    );
    it.add_events(12);
    it.run(&["run"]).success();
    drop(obstacle);
    reset.wait().success().says("another run committed first");
    it.assert_exact("true");
}
