//! `millrace serve`, through HTTP and through the commands that talk to it.

mod access;
mod commands;
mod connections;
mod input;
mod outputs;
mod partial_runs;
mod pipelines;
mod plugins;
mod retention;
mod runs;
mod swaps;

use serde_json::Value;

use crate::support::{Db, Project, Service, Session, plugins::filter};

const VILLAIN: &[u8] = include_bytes!("guests/villain.wasm");

const TOML: &str = r#"
version = 1
name = "api"
plugins.gate = "gate.wasm"

[pipelines.events]
source = { table = "events", cursor = "id", time = "at" }
steps = [{ plugin = "gate" }]
outputs.kept = { table = "metrics.kept", columns = ["id", "kind", "at"], time = "at" }
outputs.totals = { table = "metrics.totals", columns = ["kind", "n"], key = ["kind"], merge.n = "sum" }
"#;

/// A served project whose plugin `gate`, at version 1, ignores the events of kind 1.
struct Site {
    api: Service,
    project: Project,
    db: Db,
}

/// A version of `gate` that ignores one kind.
fn ignoring(kind: i64) -> Vec<u8> {
    filter("kind", "ne", kind)
}

fn unserved(toml: &str) -> (Db, Project) {
    let db = Db::new();
    db.execute(
        "CREATE TABLE events (id bigserial PRIMARY KEY, kind bigint NOT NULL, n bigint DEFAULT 1, at timestamptz DEFAULT now())",
    );
    let project = Project::new(&db, toml);
    project.write("gate.wasm", ignoring(1));
    (db, project)
}

impl Site {
    fn new() -> Self {
        Self::with(TOML)
    }

    fn with(toml: &str) -> Self {
        let (db, project) = unserved(toml);
        Self { api: Service::start(&project), project, db }
    }

    /// With ten events each of kinds 0, 1 and 2, which a run has read.
    fn loaded() -> Self {
        let site = Self::new();
        site.insert(30);
        site.run();
        site
    }

    fn insert(&self, rows: u32) {
        self.db.execute(&format!("INSERT INTO events (kind) SELECT i % 3 FROM generate_series(1, {rows}) i"));
    }

    #[track_caller]
    fn run(&self) -> Value {
        self.api.post("pipelines/events/runs?wait=true").expect(200)
    }

    fn totals(&self) -> Vec<String> {
        self.db.rows("SELECT kind, n FROM metrics.totals ORDER BY kind")
    }

    /// Has every write to `metrics.totals` wait until the session is dropped.
    fn hold_writes(&self) -> Session {
        let session = self.db.session();
        session.execute(
            "CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
             CREATE TRIGGER hold BEFORE INSERT OR UPDATE OR DELETE ON metrics.totals EXECUTE FUNCTION hold()",
        );
        session.execute("SELECT pg_advisory_lock(7)");
        session
    }

    fn wait_until_held(&self) {
        self.db.wait_until(
            "SELECT count(*) > 0 FROM pg_locks JOIN pg_database d ON d.oid = database
             WHERE datname = current_database() AND (locktype, objid, granted) = ('advisory', 7, false)",
        );
    }

    fn ended(&self, run: &Value) -> Value {
        self.db.wait_until(&format!("SELECT finished_at IS NOT NULL FROM millrace.runs WHERE id = {}", run["id"]));
        self.api.get(&format!("runs/{}", run["id"])).expect(200)
    }
}

/// Pipeline `events` with a tenant for each kind, and a time in its only output.
fn by_tenant(more: &str) -> Site {
    let totals = TOML.find("outputs.totals").unwrap();
    Site::with(&format!("{}{more}", TOML[..totals].replace("cursor = ", "tenant = \"kind\", cursor = ")))
}

/// One member of each item of a list.
fn each(items: &Value, member: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[member].clone()).collect()
}
