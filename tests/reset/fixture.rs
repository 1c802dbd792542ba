//! Events of the tenants `a`, `b` and null, 24 on each of the ten days before today, and what SQL makes of them.

use std::{collections::BTreeSet, path::Path};

use millrace_engine::{Engine, EngineOptions};
use millrace_sandbox::{Compiler, Sandbox, SandboxOptions};

use crate::support::{Child, Db, Outcome, Project, block_on};

pub const PIPELINE: &str = r#"
[pipelines.events]
steps = [{ plugin = "ignore-rules", with.rules = [{ column = "path", equals = "/none" }] }]

[pipelines.events.source]
table = "events"
cursor = "id"
time = "at"
tenant = "tenant"
joins = [{ table = "customers", on = { customer = "id" }, columns = ["plan"] }]

[pipelines.events.outputs.daily]
table = "metrics.daily"
[[pipelines.events.outputs.daily.steps]]
plugin = "rollup"
with.by = ["tenant", "plan", "day(at) as day"]
with.columns = { n = "count", bytes = "sum(bytes)", paths = "distinct(path)" }

[pipelines.events.outputs.log]
table = "metrics.log"
columns = ["tenant", "at", "path", "bytes"]
"#;

/// An output without a time.
pub const TOTALS: &str = r#"
[pipelines.events.outputs.totals]
table = "metrics.totals"
columns = ["tenant", "path", "bytes"]
key = ["tenant", "path"]
merge.bytes = "sum"
"#;

pub struct Fixture {
    pub db: Db,
    pub project: Project,
}

impl Fixture {
    pub fn new(pipelines: &str) -> Self {
        let db = Db::new();
        db.execute(
            "CREATE TABLE began AS SELECT date_trunc('day', now()) AS day;
             CREATE FUNCTION today() RETURNS timestamptz STABLE RETURN (TABLE began);
             CREATE TABLE customers (id int PRIMARY KEY, tenant text, plan text);
             INSERT INTO customers VALUES (1, 'a', 'free'), (2, 'b', 'paid'), (3, NULL, NULL);
             CREATE TABLE events (id bigserial PRIMARY KEY, tenant text, at timestamptz, customer int, path text, bytes int)",
        );
        let it = Self { project: Project::new(&db, ""), db };
        it.define(pipelines);
        it.add_events(240);
        it
    }

    pub fn loaded(pipelines: &str) -> Self {
        let it = Self::new(pipelines);
        it.run(&["run"]).success();
        it
    }

    pub fn define(&self, pipelines: &str) {
        let head = "version = 1\nname = \"p\"\ntuning = { writer_wait = \"100ms\", commit_rows = 100 }\n";
        self.project.write("millrace.toml", format!("{head}{pipelines}"));
    }

    /// Changes the path that the pipeline ignores.
    pub fn ignore(&self, path: &str) {
        let file = self.project.read("millrace.toml");
        let (before, rest) = file.split_once("equals = \"").unwrap();
        self.project.write("millrace.toml", format!("{before}equals = \"{path}{}", &rest[rest.find('"').unwrap()..]));
    }

    /// Any 120 in a row have every tenant, path and day.
    pub fn add_events(&self, rows: u32) {
        self.db.execute(&format!(
            "INSERT INTO events (tenant, at, customer, path, bytes)
             SELECT (ARRAY['a', 'b', NULL])[i % 3 + 1], today() - (i / 12 % 10 + 1) * interval '1 day' + i % 12 * interval '1 hour',
                    i % 3 + 1, (ARRAY['/a', '/b', '/c', NULL])[i % 4 + 1], i % 7
             FROM generate_series(0, {rows} - 1) i"
        ));
    }

    /// The date of so many days ago.
    pub fn day(&self, ago: u32) -> String {
        self.db.value(&format!("SELECT today()::date - {ago}"))
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Outcome {
        self.project.millrace(arguments)
    }

    pub fn run_with_fault(&self, fault: &str, arguments: &[&str]) -> Child {
        let mut command = self.project.command(arguments);
        command.env("MILLRACE_FAULTS", fault);
        Child::spawn(command)
    }

    /// Expects the metrics of just the events that meet a condition and have their customer.
    #[track_caller]
    pub fn assert_exact(&self, condition: &str) {
        let events =
            format!("events JOIN (SELECT id AS customer, plan FROM customers) c USING (customer) WHERE {condition}");
        let daily = "tenant, plan, date_trunc('day', at), count(*), sum(bytes), count(DISTINCT path)";
        assert_eq!(
            self.db.rows("SELECT tenant, plan, day, n, bytes, paths FROM metrics.daily ORDER BY 1, 2, 3"),
            self.db.rows(&format!("SELECT {daily} FROM {events} GROUP BY 1, 2, 3 ORDER BY 1, 2, 3")),
        );
        assert_eq!(
            self.db.rows("SELECT tenant, at, path, bytes FROM metrics.log ORDER BY 1, 2, 3, 4"),
            self.db.rows(&format!("SELECT tenant, at, path, bytes FROM {events} ORDER BY 1, 2, 3, 4")),
        );
    }

    /// Each tenant with each cause that status gives for it.
    #[track_caller]
    pub fn stale(&self) -> Vec<String> {
        let status = self.run(&["status", "--json"]).success().json();
        let list = |value: &serde_json::Value, key: &str| value[key].as_array().unwrap().clone();
        let mut causes = BTreeSet::new();
        for pipeline in list(&status, "pipelines") {
            assert!(pipeline["problem"].is_null(), "{pipeline}");
            for checkpoint in list(&pipeline, "outputs").iter().flat_map(|output| list(output, "checkpoints")) {
                let tenant = checkpoint["tenant"].as_str().unwrap_or("null");
                causes.extend(
                    list(&checkpoint, "stale").iter().map(|cause| format!("{tenant}: {}", cause.as_str().unwrap())),
                );
            }
        }
        causes.into_iter().collect()
    }

    pub fn engine(&self) -> Engine {
        let cache_dir = Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        let compiler = Compiler::Program(env!("CARGO_BIN_EXE_millrace").into());
        let options = EngineOptions {
            database: self.db.url(),
            project: "p".to_owned(),
            tuning: Default::default(),
            variables: Default::default(),
            sandbox: Sandbox::new(SandboxOptions { cache_dir, compiler, ..SandboxOptions::default() }),
            node: "test".to_owned(),
            dir: self.project.dir().to_owned(),
            spill_dir: self.project.dir().to_owned(),
        };
        block_on(Engine::connect(options)).unwrap()
    }

    pub fn tables_aside(&self) -> usize {
        self.db.rows(r"SELECT 1 FROM pg_tables WHERE schemaname = 'millrace' AND tablename LIKE 'rebuild\_%'").len()
    }
}
