//! Each villain in a real run, beside a pipeline that does no wrong.

use std::net::TcpListener;

use super::VILLAIN;
use crate::support::{Db, Project};

const BRIEF: &str = "time = '1s'";

/// One database, in which each villain gets three new rows.
struct Scene {
    db: Db,
    project: Project,
}

impl Scene {
    fn new() -> Self {
        let db = Db::new();
        db.execute("create table events (id bigserial primary key)");
        let project = Project::new(&db, "");
        project.write("villain.wasm", VILLAIN).write("honest.wasm", VILLAIN);
        Self { db, project }
    }

    fn cast(&self, act: &str, target: &str, limits: &str) -> &Project {
        let aggregates = act.starts_with("sum") || ["loop-flush", "loop-merge"].contains(&act);
        let output = if aggregates { "total = { table = 'total'" } else { "kept = { table = 'kept'" };
        let columns = if aggregates { "" } else { ", columns = ['id']" };
        let file = format!(
            r#"
            version = 1
            name = "sandbox"
            plugins = {{ villain = "villain.wasm", honest = "honest.wasm" }}

            [pipelines.victim]
            source = {{ table = "events", cursor = "id" }}
            outputs.{output}{columns}, steps = [
                {{ plugin = "villain", with = {{ act = "{act}", target = "{target}" }}, limits = {{ {limits} }} }},
            ] }}

            [pipelines.bystander]
            source = {{ table = "events", cursor = "id" }}
            outputs.kept = {{ table = "bystander", steps = [{{ plugin = "honest", with.act = "behave" }}] }}
            "#
        );
        self.project.write("millrace.toml", file)
    }

    fn add_rows(&self) {
        self.db.execute("insert into events select from generate_series(1, 3)");
    }

    /// All that the victim has committed.
    fn committed(&self) -> [Vec<String>; 3] {
        let checkpoints = "select position from millrace.checkpoints join millrace.outputs o on o.id = output_id
                           where pipeline = 'victim' and position is not null";
        ["table kept order by id", "table total", checkpoints].map(|query| self.db.try_rows(query).unwrap_or_default())
    }

    #[track_caller]
    fn fails_alone(&self, act: &str, target: &str, limits: &str, message: &str) {
        self.add_rows();
        let before = self.committed();
        let outcome = self.cast(act, target, limits).millrace(&["run"]);
        outcome.failure(1).says("pipeline `victim`: step 1 (`villain`)").says(message).never_says("\u{1b}[2J");
        assert_eq!(self.committed(), before, "{act}");
        self.assert_odd_ids_in("bystander");
    }

    #[track_caller]
    fn recovers(&self) {
        self.cast("behave", "", "").millrace(&["run"]).success();
        self.assert_odd_ids_in("kept");
    }

    #[track_caller]
    fn assert_odd_ids_in(&self, table: &str) {
        let expected = self.db.rows("select id from events where id % 2 = 1 order by id");
        assert_eq!(self.db.rows(&format!("table {table} order by id")), expected);
    }

    /// Three rows, every time, and a good run after each.
    fn each_fails_alone(&self, villains: &[(&str, &str, &str)]) {
        for (act, limits, message) in villains {
            self.fails_alone(act, "", limits, message);
            self.recovers();
        }
    }
}

#[test]
fn a_plugin_that_never_returns_fails_only_its_own_run() {
    Scene::new().each_fails_alone(&[
        ("loop-open", BRIEF, "time limit of 1s in `open`"),
        ("loop-push", BRIEF, "time limit of 1s in `push`"),
        ("loop-next", BRIEF, "time limit of 1s in `next`"),
        ("loop-realloc", BRIEF, "time limit of 1s in `push`"),
        ("loop-post-return", BRIEF, "time limit of 1s in `next`"),
        ("loop-naps", BRIEF, "time limit of 1s in `push`"),
        ("flood-forever", BRIEF, "time limit of 1s in `push`"),
        ("sleep", "", "time limit of 10s in `push`"),
    ]);
}

#[test]
fn a_plugin_that_never_starts_fails_only_its_own_run() {
    let (scene, mut wasm) = (Scene::new(), VILLAIN.to_vec());
    let at = wasm.windows(13).position(|bytes| bytes == b"at-start:calm").unwrap();
    wasm[at..at + 13].copy_from_slice(b"at-start:loop");
    scene.project.write("villain.wasm", wasm);
    scene.fails_alone("behave", "", BRIEF, "time limit of 1s in `start`");
    scene.project.write("villain.wasm", VILLAIN);
    scene.recovers();
}

#[test]
fn an_aggregator_that_fails_to_flush_or_merge_fails_only_its_own_run() {
    let scene = Scene::new();
    let villains = [
        ("loop-flush", BRIEF, "time limit of 1s in `flush`"),
        ("loop-merge", BRIEF, "time limit of 1s in `merge`"),
        ("sum-short-merge", "", "`merge` returned 0 rows for 1"),
    ];
    scene.add_rows();
    scene.cast("sum", "", "").millrace(&["run"]).success();
    for (act, limits, message) in villains {
        scene.fails_alone(act, "", limits, message);
        scene.cast("sum", "", "").millrace(&["run"]).success();
        assert_eq!(scene.db.value("table total"), scene.db.value("select sum(id) from events"));
    }
}

#[test]
fn a_plugin_that_takes_too_much_or_traps_fails_only_its_own_run() {
    Scene::new().each_fails_alone(&[
        ("grow", "memory = '32MiB'", "memory limit of 32 MiB"),
        ("recurse", "", "stack limit"),
        ("handles", "", "open handles"),
        ("endless-rows", "total_output = '2MiB'", "`limits.total_output`"),
        ("endless-tiny", "total_output = '1MiB'", "`limits.total_output`"),
        ("endless-empty", "", "keeps yielding empty batches"),
        ("rows-oversized", "", "`limits.output`"),
        ("text-bomb", "", "`limits.output`"),
        ("flood-panic", "", "no such luck"),
        ("shout", "", "\\u{7}…"),
        ("exit", "", "exit status"),
    ]);
}

#[test]
fn malformed_output_fails_only_its_own_run() {
    Scene::new().each_fails_alone(&[
        ("mask-long", "", "a mask of 4 for 3 rows"),
        ("mask-values", "", "a mask holds 2"),
        ("mask-none", "", "no mask"),
        ("mask-again", "", "more than one mask"),
        ("mask-wild", "", "out of bounds"),
        ("wild-realloc", "", "broke the component ABI"),
        ("wrong-case", "", "which no filter may"),
        ("rows-unequal", "", "2 rows in a batch of 3"),
        ("rows-huge", "", "4294967295 values"),
        ("rows-more", "", "4 rows for a batch of 3"),
        ("rows-fewer", "", "2 rows for a batch of 3"),
        ("text-offsets", "", "out of range"),
        ("text-utf8", "", "not valid UTF-8"),
        ("text-keys", "", "key 1 is beyond"),
        ("origins-fall", "", "the origins fall"),
        ("origins-beyond", "", "origin 3 is beyond"),
        ("blame-nobody", "", "blames row 3 of a batch of 3"),
    ]);
}

#[test]
fn a_plugin_that_reaches_out_fails_only_its_own_run() {
    let (scene, listener) = (Scene::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    scene.project.env("PLANTED_SECRET", "swordfish");
    let attempts = [
        ("read-file", "millrace.toml"),
        ("write-file", "planted"),
        ("environment", "PLANTED_SECRET"),
        ("connect", &port),
    ];
    for (act, target) in attempts {
        scene.fails_alone(act, target, "", "it is out of reach");
        scene.recovers();
    }
    assert!(listener.accept().is_err() && !scene.project.path("planted").exists());
}
