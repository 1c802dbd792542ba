//! Changing a plugin while rows arrive, runs run and readers read.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use serde_json::json;

use super::{Site, TOML, each, ignoring, unserved};
use crate::support::Service;

/// Ends the other threads even if this one panics.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn a_hundred_swaps_and_rollbacks_lose_and_repeat_nothing() {
    let site = Site::loaded();
    let (db, done, other_node) = (&site.db, AtomicBool::new(false), Service::start(&site.project));
    site.api.upload("plugins/gate", &ignoring(2)).expect(200);
    let goes_on = |millis| {
        thread::sleep(Duration::from_millis(millis));
        !done.load(Ordering::Relaxed)
    };
    let mut expected = db.rows("SELECT id FROM events WHERE kind = 2 ORDER BY id");
    thread::scope(|scope| {
        let _stop = Stop(&done);
        for _ in 0..2 {
            scope.spawn(|| {
                let writer = db.session();
                while goes_on(5) {
                    writer.execute("INSERT INTO events (kind) VALUES (0), (0); SELECT pg_sleep(random() / 100)");
                }
            });
        }
        // So that swaps also fall inside runs.
        scope.spawn(|| {
            while goes_on(50) {
                site.run();
            }
        });
        scope.spawn(|| {
            let (reader, mut before) = (db.session(), 0);
            while goes_on(10) {
                let now: u64 = reader.value("SELECT n FROM metrics.totals WHERE kind = 0").parse().unwrap();
                assert!(now >= before, "the total fell from {before} to {now}");
                before = now;
            }
        });
        let session = db.session();
        for swap in 0..100 {
            let (path, version) = [("plugins/gate/activate", 2), ("plugins/gate/rollback", 1)][swap % 2];
            assert_eq!(site.api.post(path).expect(200)["version"], version);
            // Each version ignores the kind that has its number, so the row that is kept shows which one ran.
            let marks = session.rows("INSERT INTO events (kind) VALUES (2), (1) RETURNING id");
            expected.push(marks[version - 1].clone());
            let run = other_node.post("pipelines/events/runs?wait=true").expect(200);
            assert!(run["plugins"].as_array().unwrap().iter().all(|used| used["version"] == version), "{run}");
        }
    });
    site.run();
    assert_eq!(db.rows("SELECT id FROM metrics.kept WHERE kind > 0 ORDER BY id"), expected);
    let written = db.rows("SELECT id FROM events WHERE kind = 0 ORDER BY id");
    assert_eq!(db.rows("SELECT id FROM metrics.kept WHERE kind = 0 ORDER BY id"), written);
    assert_eq!(site.totals(), [format!("0|{}", written.len()).as_str(), "1|50", "2|60"]);
}

#[test]
fn a_swap_takes_effect_at_the_next_checkpoint_of_a_run() {
    let site = Site::with(&TOML.replace("plugins.gate", "tuning.commit_rows = 30\nplugins.gate"));
    site.insert(3);
    site.run();
    site.insert(90);
    site.db.execute("ANALYZE events");
    let hold = site.hold_writes();
    let run = site.api.post("pipelines/events/runs").expect(202);
    site.wait_until_held();
    site.api.upload("plugins/gate?activate=true", &ignoring(2)).expect(200);
    drop(hold);
    assert_eq!(each(&site.ended(&run)["plugins"], "version"), json!([1, 2]));
    assert_eq!(site.totals(), ["0|31", "1|20", "2|11"]);
}

#[test]
fn a_reset_that_is_killed_leaves_the_old_metrics_and_the_old_version() {
    let mut site = Site::loaded();
    site.api.upload("plugins/gate", &ignoring(2)).expect(200);
    let hold = site.hold_writes();
    let reset = site.api.post("reset?activate=gate@2").expect(202);
    site.wait_until_held();
    // The reset has written this table by now, and still a reader neither waits nor sees that.
    let kinds = "SELECT DISTINCT kind FROM metrics.kept ORDER BY 1";
    assert_eq!(site.db.rows(kinds), ["0", "2"]);
    site.api.process.kill();
    drop(hold);

    site.api = Service::start(&site.project);
    assert_eq!(site.ended(&reset)["state"], "error");
    assert_eq!(site.api.get("plugins/gate").expect(200)["active"], 1);
    assert_eq!([site.db.rows(kinds), site.totals()], [["0", "2"], ["0|10", "2|10"]]);
    site.api.post("reset?activate=gate@2&wait=true").expect(200);
    assert_eq!([site.db.rows(kinds), site.totals()], [["0", "1"], ["0|10", "1|10"]]);
}

#[test]
fn an_upload_is_compiled_once_while_the_schedule_runs_the_old_version() {
    let (db, project) = unserved(&TOML.replace("steps =", "schedule = '* * * * * ?'\nsteps ="));
    project.env("MILLRACE_CACHE_DIR", project.path("cache"));
    let site = Site { api: Service::start(&project), project, db };
    // The compiler looks in the cache first, so a pipe in the place of the entry keeps it for as long as that is open.
    let [old, new] = [1, 2].map(|kind| millrace_sandbox::digest(&ignoring(kind)));
    let entry = fs::read_dir(site.project.path("cache/plugins")).unwrap().next().unwrap().unwrap().path();
    let entry = entry.to_str().unwrap().replace(&old, &new);
    assert!(Command::new("mkfifo").args(["-m", "600", &entry]).status().unwrap().success());
    let load = |total: u32| {
        site.insert(3);
        site.db.wait_until(&format!(
            "SELECT coalesce(sum(rows_read), 0) = {total} FROM millrace.runs WHERE state = 'complete'"
        ));
    };
    thread::scope(|scope| {
        let upload = scope.spawn(|| site.api.upload("plugins/gate?activate=true", &ignoring(2)).expect(200));
        let _pipe = File::options().write(true).open(&entry).unwrap();
        load(3);
        load(6);
        assert!(!upload.is_finished());
    });
    let compiled = fs::metadata(&entry).unwrap().ino();
    load(9);
    assert_eq!(site.totals(), ["0|3", "1|1", "2|2"]);
    assert_eq!(fs::metadata(&entry).unwrap().ino(), compiled);
}
