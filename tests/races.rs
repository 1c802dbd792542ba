//! Runs against writers, against each other, and against `kill -9`.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::support::{Db, Project, Signal, Sums, wait_for};

const WAITING_FOR_A_LOCK: &str =
    "select count(*) from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";

/// Writers whose transactions overlap, commit out of order and sometimes roll back, while runs are killed.
fn a_sum_stays_exact_under_kills(cursor: &str) {
    let sums = Sums::new(Db::new(), cursor, &["tuning = { commit_rows = 50, batch_rows = 16, writer_wait = '50ms' }"]);
    sums.add(10).project.millrace(&["run"]).success();
    let revision = || sums.db.value("select revision from millrace.checkpoints");
    let stop = AtomicBool::new(false);
    thread::scope(|scope| {
        for seed in 0..4 {
            let (session, stop, mut random) = (sums.db.session(), &stop, StdRng::seed_from_u64(seed));
            scope.spawn(move || {
                while !stop.load(Ordering::Relaxed) {
                    session.execute(&format!("begin; {}", Sums::insert(random.random_range(1..20))));
                    thread::sleep(Duration::from_millis(random.random_range(0..90)));
                    session.execute(if random.random_bool(0.1) { "rollback" } else { "commit" });
                }
            });
        }
        let killer = scope.spawn(|| {
            let (mut random, mut kills) = (StdRng::seed_from_u64(4), 0);
            while kills < 12 {
                let (before, mut run) = (revision(), sums.project.spawn(&["run"]));
                wait_for("a commit", || revision() != before || !run.is_running());
                thread::sleep(Duration::from_millis(random.random_range(0..25)));
                let outcome = run.kill();
                if outcome.status.code().is_some() {
                    outcome.success();
                } else {
                    kills += 1;
                }
            }
        });
        let killed = killer.join();
        stop.store(true, Ordering::Relaxed);
        killed.unwrap();
    });
    sums.project.millrace(&["run"]).success();
    sums.assert_exact();
    assert_eq!(sums.db.value("select count(*) from millrace.runs where finished_at is null"), "0");
}

#[test]
fn a_sum_stays_exact_under_kills_with_an_id_cursor() {
    a_sum_stays_exact_under_kills("id");
}

#[test]
fn a_sum_stays_exact_under_kills_with_a_time_cursor() {
    a_sum_stays_exact_under_kills("at");
}

#[test]
fn processes_that_start_together_read_each_row_once() {
    let sums = Sums::new(Db::new(), "id", &["tuning.commit_rows = 500"]);
    sums.add(5000);
    for mut run in [(); 4].map(|()| sums.project.spawn(&["run"])) {
        run.wait().success();
    }
    sums.assert_exact();
    assert_eq!(sums.db.value("select count(*), sum(rows_read) from millrace.runs"), "4|5000");
}

#[test]
fn rows_written_by_the_sql_command_hold_a_time_cursor() {
    let sums = Sums::new(Db::new(), "at", &["tuning.writer_wait = '10ms'"]);
    let gate = sums.db.session();
    gate.execute("select pg_advisory_lock(1)");
    let mut writer = sums.project.spawn(&["sql", &format!("{}; select pg_advisory_xact_lock(1)", Sums::insert(3))]);
    sums.db.wait_until(&format!("select ({WAITING_FOR_A_LOCK}) = 1"));
    sums.add(5).project.millrace(&["run"]).success().says("left for a later run");
    drop(gate);
    writer.wait().success();
    sums.project.millrace(&["run"]).success();
    sums.assert_exact();
}

#[test]
fn rows_written_by_on_success_hold_a_time_cursor() {
    let other = format!(
        r#"pipelines.other = {{ source = {{ query = "select 1 as n", mode = "full" }}, outputs.o.table = "other", on_success.sql = "{}; select pg_advisory_xact_lock(1)" }}"#,
        Sums::insert(3)
    );
    let sums = Sums::new(Db::new(), "at", &["tuning.writer_wait = '10ms'", &other]);
    let gate = sums.db.session();
    gate.execute("select pg_advisory_lock(1)");
    let mut writer = sums.project.spawn(&["run", "other"]);
    sums.db.wait_until(&format!("select ({WAITING_FOR_A_LOCK}) = 1"));
    sums.add(5).project.millrace(&["run", "events"]).success().says("left for a later run");
    drop(gate);
    writer.wait().success();
    sums.project.millrace(&["run", "events"]).success();
    sums.assert_exact();
}

#[test]
fn transactions_sent_in_one_message_share_a_time_and_are_all_awaited() {
    let sums = Sums::new(Db::new(), "at", &["tuning.writer_wait = '10ms'"]);
    let gates = sums.db.session();
    gates.execute("select pg_advisory_lock(1), pg_advisory_lock(2)");
    let transaction = |gate| format!("begin; {}; select pg_advisory_xact_lock({gate}); commit;", Sums::insert(3));
    let (writer, message) = (sums.db.session(), transaction(1) + &transaction(2));
    let writing = thread::spawn(move || writer.execute(&message));
    for gate in [1, 2] {
        sums.db.wait_until(&format!(
            "select count(*) > 0 from pg_locks join pg_database d on d.oid = database
             where datname = current_database() and objid = {gate} and not granted"
        ));
        sums.add(5).project.millrace(&["run"]).success();
        gates.execute(&format!("select pg_advisory_unlock({gate})"));
    }
    writing.join().unwrap();
    sums.project.millrace(&["run"]).success();
    sums.assert_exact();
}

/// Retrying waiting rows leaves the cursor where it was, so only the revision can tell that another run did it.
#[test]
fn a_run_that_lost_its_lock_cannot_load_waiting_rows_again() {
    let gate = "length(pg_advisory_xact_lock_shared(id + 100)::text)";
    let sums = Sums::new(
        Db::new(),
        "id",
        &[
            r#"{}.source.joins = [{ table = "parents", on = { key = "id" } }]"#,
            &format!(
                r#"{{}}.source.computed.n = "n + case when current_setting('test.slow', true) = 'on' then {gate} else 0 end""#
            ),
        ],
    );
    sums.add(20).db.execute("create table parents (id int primary key)");
    sums.project.millrace(&["run"]).success();
    sums.db.execute("insert into parents select generate_series(0, 6)");

    let gate = sums.db.session();
    gate.execute("select pg_advisory_lock(101)");
    let url = format!("{}?options=-ctest.slow%3Don", sums.db.url());
    let mut slow = sums.project.env("DATABASE_URL", url).spawn(&["run"]);
    sums.db.wait_until(&format!("select ({WAITING_FOR_A_LOCK}) = 1"));
    sums.db.execute(
        "select pg_terminate_backend(pid) from pg_stat_activity
         where datname = current_database() and application_name = 'millrace lock'",
    );
    sums.project.env("DATABASE_URL", sums.db.url()).millrace(&["run"]).success();
    sums.assert_exact();
    drop(gate);
    slow.wait().success().says("another run committed first");
    sums.assert_exact();
}

/// Row locks cannot keep these apart, since no row has the key yet.
#[test]
fn two_pipelines_merge_into_the_same_absent_keys() {
    let pipeline = |name: &str| {
        format!(
            r#"
            [pipelines.{name}]
            source = {{ table = "{name}", cursor = "id" }}
            outputs.all.table = "metrics.both"
            outputs.all.steps = [{{ plugin = "rollup", with = {{ by = ["key"], columns = {{ n = "count", users = "distinct(who)" }} }} }}]
            "#
        )
    };
    let db = Db::new();
    let project = Project::new(&db, &format!("version = 1\nname = 'both'\n{}{}", pipeline("east"), pipeline("west")));
    db.execute("create table east (id serial primary key, key int, who text); create table west (id serial primary key, key int, who text)");
    project.millrace(&["run"]).success();
    for keys in ["(1), (null)", "(2), (3), (null)"] {
        db.execute(&format!(
            "insert into east (key, who) select * from (values {keys}) k, unnest(array['a', 'b']);
             insert into west (key, who) select * from (values {keys}) k, unnest(array['b', 'c', 'd'])"
        ));
        // Lets both read the table, but neither write it, until both are at their commits.
        let gate = db.session();
        gate.execute("begin; lock metrics.both in share mode");
        let runs = ["east", "west"].map(|name| project.spawn(&["run", name]));
        db.wait_until(&format!("select ({WAITING_FOR_A_LOCK}) = 2"));
        drop(gate);
        for mut run in runs {
            run.wait().success();
        }
    }
    assert_eq!(
        db.rows("select key, n, users from metrics.both order by key"),
        ["1|5|4", "2|5|4", "3|5|4", "NULL|10|4"]
    );
}

#[test]
fn a_lock_on_one_output_table_holds_up_no_other_pipeline_or_project() {
    let copy = |table: &str| {
        format!("pipelines.copy = {{ source = {{ table = 'events', cursor = 'id' }}, outputs.all.table = '{table}' }}")
    };
    let sums = Sums::new(Db::new(), "id", &[&copy("metrics.copy")]);
    let neighbour = Project::new(&sums.db, &format!("version = 1\nname = 'neighbour'\n{}", copy("metrics.theirs")));
    sums.db.execute("create schema metrics; create table metrics.sums (key int primary key, n bigint)");
    sums.project.millrace(&["apply"]).success();

    // The first run waits as it registers its table, and the second as it commits.
    for rows in ["10|10", "20|20"] {
        let gate = sums.add(10).db.session();
        gate.execute("begin; lock metrics.sums");
        let mut held = sums.project.spawn(&["run", "events"]);
        sums.db.wait_until(&format!("select ({WAITING_FOR_A_LOCK}) = 1"));
        for command in [&["run", "copy"][..], &["run", "copy", "--reset"], &["status"]] {
            sums.project.millrace(command).success();
            neighbour.millrace(command).success();
        }
        let counts = "select (select count(*) from metrics.copy), (select count(*) from metrics.theirs)";
        assert_eq!(sums.db.value(counts), rows);
        assert!(held.is_running());
        drop(gate);
        held.wait().success();
        sums.assert_exact();
    }
}

#[test]
fn a_run_that_is_stopped_keeps_its_commits_and_says_how_it_ended() {
    let sums = Sums::new(Db::new(), "id", &["tuning.commit_rows = 100", r#"{}.timeout = "${TIMEOUT:-1h}""#]);
    sums.add(1000).project.env("MILLRACE_FAULTS", "sink.before_commit=hang@2");
    let progress = "select state, position from millrace.runs r, millrace.checkpoints order by r.id desc limit 1";
    for (signal, position) in [(Some(Signal::SIGTERM), 100), (Some(Signal::SIGINT), 200), (None, 300)] {
        let mut run = sums.project.spawn(&["run"]);
        run.wait_for_log("hanging at");
        match signal {
            Some(signal) => run.signal(signal),
            None => drop(sums.project.millrace(&["abort", "events"]).success()),
        }
        run.wait().failure(1).says("the run was aborted");
        assert_eq!(sums.db.value(progress), format!("aborted|{position}"));
    }
    sums.project.millrace(&["abort", "events"]).failure(1).says("neither a run in progress");

    sums.project.env("MILLRACE_FAULTS", "sink.before_commit=hang@1").env("TIMEOUT", "500ms");
    sums.project.millrace(&["run"]).failure(1).says("passed its timeout of 500ms");
    assert_eq!(sums.db.value(progress), "timeout|300");
    sums.project.unset("MILLRACE_FAULTS").unset("TIMEOUT").millrace(&["run"]).success();
    sums.assert_exact();
}
