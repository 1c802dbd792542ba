//! Change capture. Each test has a server of its own, since creating a slot waits for all of a server's writers.

mod gaps;
mod outputs;
mod property;
mod shards;
mod slots;

use std::{fs, path::Path};

use crate::support::{Child, Db, Outcome, Project, Server};

const ORDERS: &str = "create table orders (id int primary key, at timestamptz, team text, n bigint, note text);
    alter table orders alter note set storage external";
const FULL: &str = "alter table orders replica identity full";
/// Ten rows on each of ten days.
const HUNDRED: &str = "insert into orders (id, at, team, n)
    select id, '2027-01-01'::timestamptz + (id - 1) / 10 * interval '1 day', 't' || id % 2, id from generate_series(1, 100) id";

const MIRROR: &str = r#"outputs.mirror = { table = "mirror", key = ["id"] }"#;
const FLAGGED: &str = r#"outputs.flagged = { table = "flagged", key = ["id"], gone = "gone_at" }"#;
const DAILY: &str = r#"outputs.daily = { table = "daily", steps = [
    { plugin = "rollup", with = { by = ["day(at) as day", "team"], columns = { rows = "count", n = "sum(n)" } } }] }"#;

/// A table `orders`, and a pipeline of that name which captures its changes into the same database.
struct Captured {
    db: Db,
    project: Project,
    server: Server,
}

impl Captured {
    fn new(setup: &[&str], lines: &[&str]) -> Self {
        Self::on(Server::start(&[]), setup, lines)
    }

    fn on(server: Server, setup: &[&str], lines: &[&str]) -> Self {
        let db = server.db();
        setup.iter().for_each(|statement| db.execute(statement));
        let captured = Self { project: Project::new(&db, ""), db, server };
        captured.define(lines);
        captured
    }

    fn define(&self, lines: &[&str]) {
        let head = "version = 1\nname = 'shop'\n[pipelines.orders]
            source.table = 'orders'\nsource.mode = 'changes'\nsource.time = 'at'";
        self.project.write("millrace.toml", format!("{head}\n{}\n", lines.join("\n")));
    }

    #[track_caller]
    fn millrace(&self, words: &str) -> Outcome {
        self.project.millrace(&words.split(' ').collect::<Vec<_>>())
    }

    /// Runs after some SQL, and gives how many rows each output read, as `daily 20, mirror 1`.
    #[track_caller]
    fn after(&self, statements: &str) -> String {
        self.db.execute(statements);
        let report = self.millrace("run --json").success().json();
        let outputs = report["runs"].as_array().unwrap().iter().flat_map(|run| run["outputs"].as_array().unwrap());
        let mut read: Vec<_> =
            outputs.map(|it| format!("{} {}", it["output"].as_str().unwrap(), it["rows_read"])).collect();
        read.sort();
        read.join(", ")
    }

    #[track_caller]
    fn assert_mirrored(&self) {
        same(&self.db, "select * from mirror", "select * from orders");
    }

    #[track_caller]
    fn assert_flagged(&self) {
        same(&self.db, "select id, at, team, n, note from flagged where gone_at is null", "select * from orders");
    }

    #[track_caller]
    fn assert_summed(&self) {
        let expected = "select date_trunc('day', at), team, count(*), sum(n)::bigint from orders group by 1, 2";
        same(&self.db, "select day, team, rows, n from daily", expected);
    }

    /// How many slots and how many publications there are.
    fn traces(&self) -> String {
        self.db.value("select (select count(*) from pg_replication_slots), (select count(*) from pg_publication)")
    }
}

#[track_caller]
fn same(db: &Db, found: &str, expected: &str) {
    let only = |side, one, other| format!("select '{side}', left(d::text, 200) from ({one} except all {other}) d");
    let differing =
        db.rows(&format!("{} union all {} limit 10", only("extra", found, expected), only("missing", expected, found)));
    assert!(differing.is_empty(), "`{found}` differs: {differing:#?}");
}

#[test]
fn the_example_runs_in_the_embedded_database() {
    let (example, project) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/order-mirror"), Project::empty());
    let read = |name| fs::read_to_string(example.join(name)).unwrap();
    project.write("millrace.toml", read("millrace.toml")).write("raw_data.sql", read("raw_data.sql"));
    let readme = read("README.md");
    let blocks: String = readme.split("```sh\n").skip(1).filter_map(|block| block.split("```").next()).collect();

    let (millrace, mut shell) = (project.command(&[]), std::process::Command::new("bash"));
    let script = format!("millrace() {{ \"$0\" \"$@\"; }}\n{blocks}");
    shell.args(["-ec", &script]).arg(millrace.get_program()).current_dir(project.dir());
    for (name, value) in millrace.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    Child::spawn(shell).wait().success().says("holds back");
    let figures =
        "select concat_ws('/', (select string_agg(id::text, ',') from metrics.orders where deleted_at is not null),
        (select sum(orders) from metrics.daily where status = 'shipped'), (select sum(orders) from metrics.daily))";
    project.millrace(&["sql", figures]).success().says("7/99/999");
}
