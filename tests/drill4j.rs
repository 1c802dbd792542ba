//! The Drill4J preset, held against `workload/reference.sql`.

mod arrival;
mod backend;
mod changes;
mod defects;
mod preset;
mod retention;
mod routes;
mod variables;
mod versions;

use std::process::Command;

use millrace_embedded::Binaries;

use crate::support::{Child, Db, Outcome, Project};

/// A Drill4J database, and a project that extends the preset.
struct Drill {
    db: Db,
    project: Project,
}

impl Drill {
    /// With the tables of HEAD, all empty.
    fn empty(db: Db) -> Self {
        db.execute(include_str!("workload/schema.sql"));
        Self { project: Project::new(&db, "extends = \"drill4j\"\n"), db }
    }

    /// With the rows of `drill4j/data.sql`.
    fn made_in(db: Db) -> Self {
        let drill = Self::empty(db);
        drill.db.execute(include_str!("drill4j/data.sql"));
        drill
    }

    fn made() -> Self {
        Self::made_in(Db::new())
    }

    /// Adds the tables that only the backend uses.
    fn with_backend(&self) -> &Self {
        self.db.execute(include_str!("drill4j/backend.sql"));
        self
    }

    /// Lays `toml` over the preset.
    fn extend(&self, toml: &str) -> &Self {
        self.project.write("millrace.toml", format!("extends = \"drill4j\"\n{toml}"));
        self
    }

    /// Runs statements in schema `raw_data`.
    #[track_caller]
    fn raw(&self, sql: &str) -> &Self {
        self.db.execute(&format!("set search_path = raw_data; {sql}"));
        self
    }

    /// Adds coverage of the method `shop/orders/1` in the build `shop:orders:1`, or as `changes` say.
    #[track_caller]
    fn cover(&self, changes: &str) -> &Self {
        self.raw(&coverage(changes))
    }

    #[track_caller]
    fn run(&self) -> Outcome {
        self.project.millrace(&["run"]).success()
    }

    #[track_caller]
    fn count(&self, from: &str) -> u64 {
        self.db.value(&format!("select count(*) from {from}")).parse().unwrap()
    }

    #[track_caller]
    fn psql(&self, arguments: &[&str]) -> String {
        let mut psql = Command::new(Binaries::installed(None).unwrap().program("psql"));
        psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", &self.db.url()]).args(arguments);
        psql.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/workload")).env("PGTZ", "UTC");
        Child::spawn(psql).wait().success().stdout
    }

    /// Computes schema `expected` from the raw rows as they are now.
    #[track_caller]
    fn expect(&self) -> &Self {
        self.psql(&["-v", "per_test=1", "-f", "reference.sql"]);
        self
    }

    /// `table|expected|missing|extra` for each table that differs from schema `expected`.
    #[track_caller]
    fn differences(&self) -> Vec<String> {
        let lines = self.psql(&["-f", "compare.sql"]);
        assert_eq!(lines.lines().count(), 12, "{lines}");
        assert!(!lines.lines().any(|line| line.split('|').nth(1) == Some("0")), "a table proves nothing:\n{lines}");
        lines.lines().filter(|line| !line.ends_with("|0|0")).map(str::to_owned).collect()
    }

    #[track_caller]
    fn assert_right(&self) {
        assert_eq!(self.expect().differences(), NONE);
    }
}

const NONE: [&str; 0] = [];
const PARKED: &str = "0 0 0 1 1 ? 2099";

/// The statement behind [`Drill::cover`]. `changes` is the inside of a JSON object.
fn coverage(changes: &str) -> String {
    format!(
        r#"insert into raw_data.method_coverage
               (group_id, app_id, build_id, instance_id, method_id, test_id, test_session_id, probes, created_at)
           select group_id, app_id, build_id, instance_id, method_id, test_id, test_session_id, probes,
                  coalesce(created_at, localtimestamp)
           from jsonb_populate_record(null::raw_data.method_coverage, '{{
               "group_id": "shop", "app_id": "orders", "build_id": "shop:orders:1", "instance_id": "shop:orders:1/1",
               "method_id": "shop/orders/1", "probes": "11"}}'::jsonb || '{{{changes}}}');"#
    )
}
