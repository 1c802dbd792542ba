//! Outputs that write files or messages, read back by other programs.

mod broker;
mod buckets;
mod cluster;
mod crashes;
mod files;
mod kafka;
mod parquet;
mod resets;
mod scram;
mod unreported;

use std::{ffi::OsString, fs, path::Path, process::Command, sync::LazyLock};

use crate::support::{Child, Db, Outcome, Project, need_python};

/// 60 rows of three tenants, one of them null, over the three days from 2020-01-01.
const EVENTS: &str = "
    create table events (id serial primary key, tenant text, at timestamptz, n int);
    create function add(count int) returns void language sql as $$
        insert into events (tenant, at, n)
        select (array['a', 'b', null])[i % 3 + 1], '2020-01-01Z'::timestamptz + i * 7 % 72 * interval '1 hour', i
        from generate_series(0, count - 1) i $$;
    select add(60)";

const SOURCE: &str = "source = { table = 'events', cursor = 'id', time = 'at', tenant = 'tenant' }";
const LAKE: &str = "outputs.lake.files = { folder = 'lake', partition_by = ['tenant', 'day(at)'] }";

struct Fixture {
    db: Db,
    project: Project,
}

impl Fixture {
    /// With the table `events`, and a pipeline of that name which has these lines.
    fn new(lines: &[&str]) -> Self {
        let db = Db::new();
        db.execute(EVENTS);
        let it = Self { project: Project::new(&db, ""), db };
        it.project.env("NO_PROXY", "127.0.0.1");
        it.define("", lines);
        it
    }

    fn define(&self, tuning: &str, lines: &[&str]) {
        let text = format!("version = 1\nname = 'out'\n[tuning]\n{tuning}\n[pipelines.events]\n{}\n", lines.join("\n"));
        self.project.write("millrace.toml", text);
    }

    #[track_caller]
    fn run(&self, arguments: &[&str]) -> Outcome {
        self.project.millrace(arguments)
    }

    /// Runs a command that a fault ends.
    #[track_caller]
    fn kill(&self, fault: &str, arguments: &[&str]) {
        let (point, passing) = fault.split_once('@').unwrap_or((fault, "1"));
        self.project.env("MILLRACE_FAULTS", format!("{point}=kill@{passing}"));
        self.run(arguments).failure(137);
        self.project.unset("MILLRACE_FAULTS");
    }

    /// The paths of the files under a folder of the project, sorted.
    fn files(&self, folder: &str) -> Vec<String> {
        fn walk(root: &Path, folder: &Path, found: &mut Vec<String>) {
            for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
                match path.is_dir() {
                    true => walk(root, &path, found),
                    false => found.push(path.strip_prefix(root).unwrap().to_str().unwrap().to_owned()),
                }
            }
        }
        let (root, mut found) = (self.project.path(folder), Vec::new());
        walk(&root, &root, &mut found);
        found.sort();
        found
    }

    /// The rows of a query that DuckDB runs in the project's folder.
    #[track_caller]
    fn duck(&self, query: &str) -> Vec<String> {
        let mut command = Command::new(DUCKDB.as_ref().expect("asked for with `has_duckdb`"));
        command.args(["-c", include_str!("exports/query.py"), query]).current_dir(self.project.dir());
        Child::spawn(command).wait().success().stdout.lines().map(str::to_owned).collect()
    }

    /// Expects each row of `events` once in the Parquet files of a folder, in the right partition, and none staged.
    #[track_caller]
    fn assert_exported(&self, folder: &str) {
        assert_eq!(
            self.duck(&format!("select id, tenant, day, n from '{folder}/**/*.parquet' order by id")),
            self.db.rows("select id, tenant, (at at time zone 'UTC')::date, n from events order by id")
        );
        assert_eq!(self.files(&format!("{folder}/_millrace")), ["owner"]);
    }
}

static DUCKDB: LazyLock<Option<OsString>> = LazyLock::new(|| need_python("MILLRACE_TEST_DUCKDB_PYTHON", "duckdb"));

fn has_duckdb() -> bool {
    DUCKDB.is_some()
}
